//! Turns a script's bytes into text as CPython does. This is the only place where source is decoded.

mod codec;
mod coding_line;

use std::{
    fs,
    io::{self, Read},
    path::Path,
};

use anyhow::{Context, anyhow, bail};
use coding_line::Codec;

use crate::text_file::with_unix_newlines;

const UTF8_MARK: &[u8] = b"\xef\xbb\xbf";

/// Reads a script from a file, or for `-` from standard input. `python` is asked about the rarer codecs.
pub fn read(file: &Path, python: Option<&Path>) -> anyhow::Result<String> {
    let python = python.unwrap_or(Path::new("python3"));
    if file == Path::new("-") {
        let mut bytes = Vec::new();
        io::stdin().read_to_end(&mut bytes).context("cannot read standard input")?;
        return decode(&bytes, "<stdin>", python);
    }
    let bytes = fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
    decode(&bytes, &file.display().to_string(), python)
}

fn decode(bytes: &[u8], name: &str, python: &Path) -> anyhow::Result<String> {
    let (has_mark, bytes) = bytes.strip_prefix(UTF8_MARK).map_or((false, bytes), |rest| (true, rest));
    let text = match coding_line::find(bytes) {
        None if !has_mark => undeclared_utf8(bytes, name)?,
        None | Some((Codec::Utf8, _)) => declared_utf8(bytes, name)?,
        Some((codec, _)) if has_mark => bail!("SyntaxError: encoding problem: {codec} with BOM, in file {name}"),
        Some((Codec::Latin1, _)) => bytes.iter().copied().map(char::from).collect(),
        Some((Codec::Other(codec), line_end)) => {
            // The codec applies from the end of the coding line, so that it cannot turn that comment into code.
            let (comments, rest) = bytes.split_at(line_end);
            let rest = codec::decode(rest, &codec, python)
                .with_context(|| format!("SyntaxError: encoding problem: {codec}, in file {name}"))?;
            String::from_utf8_lossy(comments).into_owned() + &rest
        }
    };
    Ok(with_unix_newlines(&text))
}

fn undeclared_utf8(bytes: &[u8], name: &str) -> anyhow::Result<String> {
    utf8(bytes).map_err(|(byte, line)| {
        let advice = if bytes.starts_with(b"\xff\xfe") || bytes.starts_with(b"\xfe\xff") {
            "Python cannot read UTF-16, so save the file as UTF-8"
        } else {
            "save the file as UTF-8, or name its encoding in a first line such as `# coding: cp1252`"
        };
        anyhow!(
            "SyntaxError: Non-UTF-8 code starting with '\\x{byte:02x}' in file {name} on line {line}, but no encoding \
             declared; {advice}"
        )
    })
}

fn declared_utf8(bytes: &[u8], name: &str) -> anyhow::Result<String> {
    utf8(bytes).map_err(|(byte, line)| {
        anyhow!(
            "SyntaxError: (unicode error) 'utf-8' codec can't decode byte {byte:#04x} in file {name} on line {line}"
        )
    })
}

/// The text, or else the first bad byte and its line.
fn utf8(bytes: &[u8]) -> Result<String, (u8, usize)> {
    str::from_utf8(bytes).map(str::to_owned).map_err(|error| {
        let (good, bad) = bytes.split_at(error.valid_up_to());
        (bad[0], with_unix_newlines(&String::from_utf8_lossy(good)).matches('\n').count() + 1)
    })
}

#[cfg(test)]
mod tests {
    use std::process::{Command, Output};

    use super::*;
    use crate::describe;

    fn ours(script: &[u8]) -> Result<String, String> {
        decode(script, "job.py", Path::new("python3")).map_err(|error| describe(&error))
    }

    fn cpython_on_file(script: &[u8]) -> Output {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, script).unwrap();
        Command::new("python3").arg("-IS").arg(file.path()).output().unwrap()
    }

    #[test]
    fn the_decoded_text_does_what_cpython_does_with_the_file() {
        let scripts: &[&[u8]] = &[
            b"print(ascii('\xc3\xa9'))",
            b"\xef\xbb\xbfprint(ascii('\xc3\xa9'))\r\n",
            b"\xef\xbb\xbf# coding: UTF_8-unix\nprint(ascii('\xc3\xa9'))",
            b"print(ascii('''a\r\nb\rc\n'''))\rprint(1 + \\\r\n 2)\r",
            b"# coding: latin-1\nprint(ascii('\x80\x81\xe9'))",
            b"#!/usr/bin/python\r\n# -*- coding: ISO-8859-1 -*-\r\nprint(ascii('\x80'))",
            b"\n\x0c # vim: set fileencoding=l1 :\nprint(ascii('\x80'))",
            b"# Ren\xe9, coding: windows-1252\rprint(ascii('\x80'))\r",
            b"# coding: , coding=cp1251\nprint(ascii('\xe6'))",
            b"# coding: koi8_r\nprint(ascii('\xd6'))",
            b"# coding: sjis\r\nprint(ascii('\x95\x5c\x81\x60'))\r\n",
            b"# coding: gbk\nprint(ascii('\xd6\xd0'))",
            b"# coding: euc-kr\nprint(ascii('\xc7\xd1'))",
            b"# coding: mac_roman\nprint(ascii('\x8e'))",
            b"# coding: utf8\nprint(ascii('\xc3\xa9'))",
            b"# coding: utf-7 +AAo-print(2)\nprint(ascii('+AOk-'))",
            b"x = 1\n# coding: latin-1\nprint(ascii('\xc3\xa9'))",
            b"#\n#\n# coding: latin-1\nprint(ascii('\xc3\xa9'))",
            b"print(ascii('\xc3\xa9'))  # coding: latin-1",
        ];
        for script in scripts {
            let expected = cpython_on_file(script);
            assert!(expected.status.success() && !expected.stdout.is_empty(), "{}", script.escape_ascii());
            let text = ours(script).unwrap();
            let actual = Command::new("python3").args(["-IS", "-Xutf8", "-c", &text]).output().unwrap();
            assert_eq!(actual.stdout, expected.stdout, "{}", script.escape_ascii());
        }
    }

    #[test]
    fn what_cpython_refuses_is_refused_with_the_cause() {
        let cases: &[(&[u8], &str)] = &[
            (b"x = 1\r\ny = '\xe9'\n", r"Non-UTF-8 code starting with '\xe9' in file job.py on line 2"),
            (b"\xff\xfex\0=\x001\0", "Python cannot read UTF-16"),
            (b"# coding: utf-8\nx = '\xe9'\n", "can't decode byte 0xe9 in file job.py on line 2"),
            (b"\xef\xbb\xbfx = '\xe9'\n", "can't decode byte 0xe9 in file job.py on line 1"),
            (b"\xef\xbb\xbf# coding: Latin_1\n", "encoding problem: iso-8859-1 with BOM"),
            (b"\xef\xbb\xbf# coding: utf8\n", "encoding problem: utf8 with BOM"),
            (b"# coding: klingon\n", "encoding problem: klingon, in file job.py: unknown encoding"),
            (b"# coding: klingon", "unknown encoding"),
            (b"# coding: rot13\nk = 1\n", "is not a text encoding"),
            (b"# coding: ascii\nx = '\xe9'\n", "can't decode byte 0xe9"),
            (b"# coding: cp1252\nx = '\x81'\n", "can't decode byte 0x81"),
            (b"# coding: shift_jis\nx = '\x87\x40'\n", "can't decode byte 0x87"),
            (b"# coding: utf-16\nx = 1\n", "encoding problem: utf-16"),
        ];
        for (script, cause) in cases {
            assert!(!cpython_on_file(script).status.success(), "{}", script.escape_ascii());
            let error = ours(script).unwrap_err();
            assert!(error.starts_with("SyntaxError: ") && error.contains(cause), "{error}");
        }
    }

    #[test]
    fn only_the_rarer_codecs_need_a_local_python() {
        let missing = Path::new("/nonexistent/python");
        assert_eq!(decode(b"# coding: latin-1\r\n'\xe9'", "job.py", missing).unwrap(), "# coding: latin-1\n'é'");
        let error = describe(&decode(b"# coding: gbk\n", "job.py", missing).unwrap_err());
        assert!(error.contains("cannot start /nonexistent/python"), "{error}");
    }
}
