//! Chooses among the installed interpreters.

use std::fmt;

use super::Interpreter;
use crate::{Error, Fault};

/// A version of Python, or the start of one.
#[derive(Clone, Debug, Default)]
pub struct Wanted(Vec<String>);

impl Wanted {
    /// An empty text matches every interpreter.
    pub fn parse(text: &str) -> Result<Self, Error> {
        let text = text.trim();
        if text.is_empty() {
            return Ok(Self::default());
        }
        let parts: Vec<_> = text.split('.').map(str::to_owned).collect();
        let is_number = |part: &String| {
            part.starts_with(|it: char| it.is_ascii_digit()) && part.chars().all(|it| it.is_ascii_alphanumeric())
        };
        if parts.len() > 3 || !parts.iter().all(is_number) {
            let message =
                format!("\"{text:.40}\" is not a version of Python; write one such as \"3.12\" or \"3.12.1\"");
            return Err(Fault::PythonNotInstalled.because(message));
        }
        Ok(Self(parts))
    }

    pub fn matches(&self, version: &str) -> bool {
        version.split('.').take(self.0.len()).eq(&self.0)
    }

    /// The first that matches.
    pub fn among(&self, installed: Vec<Interpreter>) -> Result<Interpreter, Error> {
        let versions = installed.iter().map(|it| it.version.as_str()).collect::<Vec<_>>().join(", ");
        installed.into_iter().find(|it| self.matches(&it.version)).ok_or_else(|| {
            Fault::PythonNotInstalled
                .because(format!("Python {self} is not installed on the server, which has {versions}"))
        })
    }
}

impl fmt::Display for Wanted {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0.join("."))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_matches_by_whole_numbers() {
        let matches = |wanted| Wanted::parse(wanted).unwrap().matches("3.12.1");
        assert_eq!(["", "3", "3.12", "3.12.1"].map(matches), [true; 4]);
        assert_eq!(["3.1", "3.12.10", "2"].map(matches), [false; 3]);
    }

    #[test]
    fn a_path_or_a_program_is_not_a_version() {
        for text in ["/bin/sh", "python3", "3.", ">=3.9", "3.12.1.1"] {
            assert!(Wanted::parse(text).is_err(), "{text}");
        }
    }
}
