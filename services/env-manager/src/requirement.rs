//! One requirement, parsed as PEP 508.
//!
//! A caller's text never reaches uv. It gets a normalised name, extras and versions, written out again here, and
//! markers are settled beforehand. So nothing is left that it could take for an option, a URL or a path.

use std::{collections::BTreeSet, panic};

use pep508_rs::{
    MarkerEnvironment, PackageName, VersionOrUrl,
    pep440_rs::{Operator, Version, VersionSpecifier},
};
use url::Url;

const ARCHIVE_ENDINGS: &[&str] = &[".whl", ".zip", ".tar", ".gz", ".tgz", ".bz2", ".xz", ".zst"];
/// Each algorithm that is strong enough, with its number of hexadecimal digits.
const HASHES: &[(&str, usize)] = &[("sha256", 64), ("sha384", 96), ("sha512", 128)];
/// Without its hashes.
const LONGEST_BYTES: usize = 2000;

#[derive(Clone, Debug)]
pub struct Requirement {
    /// As it was written, without its hashes.
    text: String,
    // With its default type of URL, the parser would expand this process's variables.
    parsed: pep508_rs::Requirement<Url>,
    /// If there are any, the file that is installed must have one of them.
    pub hashes: BTreeSet<String>,
}

impl Requirement {
    /// The error quotes the text and says what is wrong with it.
    pub fn parse(text: &str) -> Result<Self, String> {
        Self::parse_line(text.trim()).map_err(|problem| {
            // Cut at a space, so that no part of a URL is parted from its scheme and escapes redaction.
            let words = text.split_whitespace().take_while(|word| !word.starts_with("--hash")).take(12);
            let shown = words.collect::<Vec<_>>().join(" ");
            format!("the requirement \"{}\" {problem}", if shown.len() > 300 { "…" } else { &shown })
        })
    }

    fn parse_line(line: &str) -> Result<Self, String> {
        if line.contains(|letter: char| letter.is_control() && letter != '\t') {
            return Err("holds a line break or another control character".into());
        }
        let (text, options) = split_options(line);
        let hashes = parse_hashes(options)?;
        screen(text)
            .map_err(|problem| format!("{problem}; write a package's name, as in \"pandas\" or \"pandas>=2.2\""))?;
        let parsed =
            panic::catch_unwind(|| text.parse::<pep508_rs::Requirement<Url>>().map_err(|it| it.message.to_string()));
        let parsed =
            parsed.map_err(|_| "is not valid PEP 508")?.map_err(|cause| format!("is not valid PEP 508: {cause}"))?;
        let requirement = Self { text: text.to_owned(), parsed, hashes };
        if !requirement.hashes.is_empty() && requirement.pinned_version().is_none() {
            return Err("has hashes, so it needs one exact version, as in \"pandas==2.2.3\"".into());
        }
        Ok(requirement)
    }

    pub fn name(&self) -> &PackageName {
        &self.parsed.name
    }

    /// As it was written, with any hashes.
    pub fn text(&self) -> String {
        self.hashes.iter().fold(self.text.clone(), |text, hash| format!("{text} --hash={hash}"))
    }

    pub fn applies(&self, markers: &MarkerEnvironment) -> bool {
        self.parsed.evaluate_markers(markers, &[])
    }

    pub fn accepts(&self, version: &Version) -> bool {
        self.specifiers().iter().all(|specifier| specifier.contains(version))
    }

    pub fn pinned_version(&self) -> Option<&Version> {
        match self.specifiers() {
            [only] if matches!(only.operator(), Operator::Equal | Operator::ExactEqual) => Some(only.version()),
            _ => None,
        }
    }

    /// The line that uv gets.
    pub fn for_resolver(&self) -> String {
        let extras: Vec<_> = self.parsed.extras.iter().map(ToString::to_string).collect();
        let extras = if extras.is_empty() { String::new() } else { format!("[{}]", extras.join(",")) };
        let versions: Vec<_> = self.specifiers().iter().map(ToString::to_string).collect();
        format!("{}{extras}{}", self.name(), versions.join(","))
    }

    fn specifiers(&self) -> &[VersionSpecifier] {
        match &self.parsed.version_or_url {
            Some(VersionOrUrl::VersionSpecifier(specifiers)) => specifiers,
            _ => &[],
        }
    }
}

/// Options begin at the first word outside quotes that starts with a hyphen.
fn split_options(line: &str) -> (&str, &str) {
    let (mut quote, mut previous) = (None, ' ');
    for (at, letter) in line.char_indices() {
        match (quote, letter) {
            (None, '-') if previous.is_whitespace() => return (line[..at].trim_end(), &line[at..]),
            (None, '"' | '\'') => quote = Some(letter),
            _ => quote = quote.filter(|&quote| quote != letter),
        }
        previous = letter;
    }
    (line, "")
}

fn parse_hashes(options: &str) -> Result<BTreeSet<String>, &'static str> {
    let (mut words, mut hashes) = (options.split_whitespace(), BTreeSet::new());
    while let Some(word) = words.next() {
        let hash = if word == "--hash" { words.next() } else { word.strip_prefix("--hash=") };
        let hash = hash.ok_or("holds an installer option, and only --hash= is supported")?.to_ascii_lowercase();
        let (algorithm, digits) = hash.split_once(':').unwrap_or_default();
        if !HASHES.contains(&(algorithm, digits.len())) || !digits.bytes().all(|digit| digit.is_ascii_hexdigit()) {
            return Err("has a hash that is not sha256:, sha384: or sha512: with all its hexadecimal digits");
        }
        hashes.insert(hash);
    }
    Ok(hashes)
}

/// Refuses what the parser would accept, explain badly, panic on, or take for ever over.
fn screen(text: &str) -> Result<(), &'static str> {
    let (package, marker) = text.split_once(';').unwrap_or((text, ""));
    let names = package.split(['<', '>', '=', '!', '~', '(']).next().unwrap_or_default();
    let mut names =
        names.split(|letter: char| "[],".contains(letter) || letter.is_whitespace()).filter(|it| !it.is_empty());
    let is_archive = |name: &str| ARCHIVE_ENDINGS.iter().any(|ending| name.to_ascii_lowercase().ends_with(ending));
    let is_edge = |letter: char| letter.is_ascii_alphanumeric();
    let count = |words: &[&str]| marker.split(|letter| !is_edge(letter)).filter(|word| words.contains(word)).count();
    let longest_number = marker.split(|letter: char| !letter.is_ascii_digit()).map(str::len).max();
    if text.is_empty() {
        Err("is empty")
    } else if text.len() > LONGEST_BYTES {
        Err("is too long")
    } else if package.contains(['/', '\\', '@', ':']) || names.clone().next().is_some_and(is_archive) {
        Err("names a URL or a file")
    } else if !names.all(|name| name.starts_with(is_edge) && name.ends_with(is_edge)) {
        Err("has a name that does not start and end with a letter or a digit")
    } else if count(&["and", "or"]) > 40
        || count(&["in", "extra"]) > 8
        || marker.matches('(').count() > 40
        || longest_number > Some(18)
    {
        // A marker becomes a decision diagram, which can double with each term.
        Err("has a marker that is too complex")
    } else {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn uv_gets_only_the_name_the_extras_and_the_versions() {
        let hashed = format!("a==1 --hash=sha256:{0} --hash sha256:{0}", "A".repeat(64));
        for (text, written) in [
            (" Zope.Interface ", "zope-interface"),
            ("a[B_c,d] (>=1.0, <2)", "a[b-c,d]>=1.0,<2"),
            ("tomli; python_version < '3.11'", "tomli"),
            ("a; os_name != ' --index-url ${HOME} # @ /'", "a"),
            (&hashed, "a==1"),
        ] {
            assert_eq!(Requirement::parse(text).unwrap().for_resolver(), written);
        }
        assert_eq!(Requirement::parse(&hashed).unwrap().text(), format!("a==1 --hash=sha256:{}", "a".repeat(64)));
    }

    #[test]
    fn anything_else_is_refused_with_its_cause() {
        let unpinned = format!("a>1 --hash=sha256:{}", "a".repeat(64));
        let nested = format!("a; {}os_name == 'x'{}", "(".repeat(900), ")".repeat(900));
        let doubling = format!("a; {}", ["('a' in os_name and 'b' in sys_platform)"; 5].join(" or "));
        for (text, cause) in [
            (" ", "is empty"),
            ("--no-index", "option"),
            ("-e .", "option"),
            ("a --config-settings=x", "option"),
            ("a==1 --hash=md5:00", "hash that is not"),
            (&unpinned, "exact version"),
            ("a @ file:///a", "URL"),
            ("git+https://host.test/a", "URL"),
            ("../a", "file"),
            ("x.whl", "file"),
            ("x.TAR.gz[a]==1", "file"),
            ("a\n-e .", "line break"),
            ("a==${SECRET}", "PEP 508"),
            ("a b", "PEP 508"),
            ("é", "name"),
            (".", "name"),
            ("a-==1", "name"),
            ("a[b-]", "name"),
            (&nested, "too complex"),
            (&doubling, "too complex"),
            ("a; python_version > '3.18446744073709551615'", "too complex"),
        ] {
            let message = Requirement::parse(text).unwrap_err();
            assert!(message.split("; write").next().unwrap().contains(cause), "{message}");
        }
    }
}
