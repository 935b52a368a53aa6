//! Reads pip's requirements files. What Coilpen cannot honour is refused by its line, and never passed over.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use pep508_rs::{Requirement, VerbatimUrl};

use crate::{say, text_file};

/// Ends a cycle of includes.
const MAX_DEPTH: usize = 16;

/// The requirements in these files and in those that they include, each with its hashes.
pub fn read_all(paths: &[PathBuf]) -> anyhow::Result<Vec<String>> {
    let mut requirements = Vec::new();
    paths.iter().try_for_each(|path| read(path, 0, &mut requirements))?;
    Ok(requirements)
}

fn read(path: &Path, depth: usize, requirements: &mut Vec<String>) -> anyhow::Result<()> {
    let text = text_file::read(path)?;
    ensure!(
        !text.contains('\0'),
        "{} is not text, or is UTF-16 with no byte-order mark; save it as UTF-8",
        path.display()
    );
    let lines = logical_lines(&text);
    if lines.is_empty() {
        say(format_args!("{} lists no packages", path.display()));
    }
    for (number, line) in lines {
        let outcome = match included(&line) {
            Some(_) if depth == MAX_DEPTH => Err(anyhow::anyhow!("the files include each other without end")),
            Some(file) => read(&path.with_file_name("").join(file), depth + 1, requirements),
            None => requirement(&line).map(|it| requirements.extend((!requirements.contains(&it)).then_some(it))),
        };
        outcome.with_context(|| format!("{}, line {number}", path.display()))?;
    }
    Ok(())
}

/// Joins continued lines and drops comments. Each comes with the number of its first line, and has single spaces.
fn logical_lines(text: &str) -> Vec<(usize, String)> {
    let (mut lines, mut is_continued) = (Vec::<(usize, String)>::new(), false);
    for (number, line) in (1..).zip(text.lines()) {
        // Joining files leaves a byte-order mark in the middle.
        let line = line.trim_start_matches('\u{feff}');
        let starts_comment = |&(at, _): &(usize, &str)| at == 0 || line[..at].ends_with(char::is_whitespace);
        let code = line.match_indices('#').find(starts_comment).map_or(line, |(at, _)| &line[..at]).trim_end();
        let piece = code.strip_suffix('\\');
        match lines.last_mut().filter(|_| is_continued) {
            Some((_, joined)) => joined.push_str(piece.unwrap_or(code)),
            None => lines.push((number, piece.unwrap_or(code).to_owned())),
        }
        is_continued = piece.is_some();
    }
    let tidy = |(number, line): (usize, String)| (number, line.split_whitespace().collect::<Vec<_>>().join(" "));
    lines.into_iter().map(tidy).filter(|(_, line)| !line.is_empty()).collect()
}

fn included(line: &str) -> Option<&str> {
    let file = ["--requirement=", "--requirement ", "-r"].iter().find_map(|option| line.strip_prefix(option))?;
    Some(file.trim().trim_matches(['"', '\''])).filter(|file| !file.is_empty() && !file.contains("://"))
}

/// No message quotes a URL, which may hold a password.
fn requirement(line: &str) -> anyhow::Result<String> {
    let (text, options) =
        if line.starts_with('-') { ("", line) } else { line.split_at(line.find(" --").unwrap_or(line.len())) };
    let (mut words, mut hashes) = (options.split_whitespace(), String::new());
    while let Some(word) = words.next() {
        let (option, value) = word.split_once('=').map_or((word, None), |(option, value)| (option, Some(value)));
        let option = if option.starts_with("--") { option } else { option.get(..2).unwrap_or(option) };
        match option {
            "--hash" if text.is_empty() => bail!("this hash belongs to no package; end the line before it with \\"),
            "--hash" => {
                hashes += &format!(" --hash={}", value.or_else(|| words.next()).context("--hash has no value")?)
            }
            "-i" | "--index-url" | "--extra-index-url" | "-f" | "--find-links" | "--trusted-host" | "--no-index" => {
                bail!("{option} is not supported: the operator sets the index, with `coilpen env settings`")
            }
            _ if option.starts_with('-') => bail!("the option {option} is not supported; list packages by name"),
            _ => bail!("there is text after the hashes; write one package on each line"),
        }
    }

    let before_marker = text.split(';').next().unwrap_or_default();
    let is_located = before_marker.contains(['/', '\\', '@', ':']) || before_marker.starts_with('.');
    ensure!(!is_located, "a URL or a path is not supported; name a package that is on the index");
    ensure!(!text.contains("${"), "variables are not expanded; write the value itself");
    match text.parse::<Requirement<VerbatimUrl>>() {
        Ok(_) => Ok(format!("{text}{hashes}")),
        Err(error) => bail!("{text:?} is not a requirement such as pandas==2.2: {}", error.message),
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn read_text(text: &str) -> Result<Vec<String>, String> {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("base.txt"), "six\n").unwrap();
        fs::write(folder.path().join("all.txt"), text).unwrap();
        read_all(&[folder.path().join("all.txt")]).map_err(|error| crate::describe(&error))
    }

    #[test]
    fn what_pip_and_people_write_is_read() {
        let text = "\u{feff}# Tools \\\r\n\r\npandas[excel, html]>=2 , <4\t# why\r\n  tomli ; python_version < '3.11'\n\
                    -r base.txt\nsix\nidna==3.7 \\ \n    --hash=sha256:aa \\\n    --hash sha256:bb\n    # via x\nlast \\";
        let expected = [
            "pandas[excel, html]>=2 , <4",
            "tomli ; python_version < '3.11'",
            "six",
            "idna==3.7 --hash=sha256:aa --hash=sha256:bb",
            "last",
        ];
        assert_eq!(read_text(text).unwrap(), expected);
    }

    #[test]
    fn an_unsupported_line_is_named_with_its_number_and_cause() {
        for (line, cause) in [
            ("-e .", "option -e"),
            ("-c constraints.txt", "option -c"),
            ("-ihttps://me:hunter2@index.test", "operator"),
            ("a @ https://me:hunter2@files.test/a.whl", "URL"),
            ("./vendor/a", "path"),
            ("a==${VERSION}", "variables"),
            ("numpy=1.26=py312", "not a requirement"),
            ("numpy pandas", "not a requirement"),
            ("a --no-binary :all:", "--no-binary"),
            ("--hash=sha256:aa", "no package"),
            ("-r absent.txt", "absent.txt"),
            ("-r all.txt", "without end"),
        ] {
            let message = read_text(&format!("six \\\n  >=1\n{line}\n")).unwrap_err();
            assert!(message.contains("all.txt, line 3: ") && message.contains(cause), "{message}");
            assert!(!message.contains("hunter2"), "{message}");
        }
    }
}
