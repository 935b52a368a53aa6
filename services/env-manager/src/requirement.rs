//! One line of a requirement list.

use crate::Error;

/// Text that uv will read as one package from an index, and never as an option, a URL or a path. Whether its versions
/// and markers make sense is uv's to say.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Requirement(String);

const ARCHIVE_ENDINGS: &[&str] = &[".whl", ".zip", ".tar", ".gz", ".tgz", ".bz2", ".xz", ".zst"];

impl Requirement {
    pub fn parse(text: &str) -> Result<Self, Error> {
        let line = text.trim();
        let name = line.split(|letter: char| !letter.is_ascii_alphanumeric() && !"._-".contains(letter)).next();
        let is_archive = name.is_some_and(|name| ARCHIVE_ENDINGS.iter().any(|ending| name.ends_with(ending)));
        let problem = if line.is_empty() {
            "is empty"
        } else if line.starts_with('-') || line.contains(" -") {
            "holds an installer option"
        } else if is_archive || line.contains(['/', '\\', '@', ':']) {
            "names a URL or a file"
        } else if line.contains(|letter: char| letter.is_control() || "#$".contains(letter)) {
            "holds a line break, a comment or a variable"
        } else if !line.starts_with(|letter: char| letter.is_ascii_alphanumeric()) {
            "does not start with a name"
        } else {
            return Ok(Self(line.to_owned()));
        };
        Err(Error::Requirement { text: text.to_owned(), problem })
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn extras_versions_and_markers_are_accepted() {
        for text in ["pandas", " zope.interface ", "a[b,c] >=1.0, <2", "tomli; python_version < '3.11'"] {
            assert_eq!(Requirement::parse(text).unwrap().as_str(), text.trim());
        }
    }

    #[test]
    fn anything_else_is_refused_with_its_cause() {
        for (text, cause) in [
            (" ", "is empty"),
            ("--no-index", "option"),
            ("a --hash=x", "option"),
            ("a @ file:///a", "URL"),
            ("a-1.0-py3-none-any.whl", "file"),
            ("a\n-e .", "line break"),
            ("a==${SECRET}", "variable"),
            (".", "name"),
        ] {
            let message = Requirement::parse(text).unwrap_err().to_string();
            assert!(message.split("; write").next().unwrap().contains(cause), "{message}");
        }
    }
}
