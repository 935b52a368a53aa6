//! The name of an environment.

use super::EnvironmentError;
use crate::{
    error::{CallError, Field},
    fields::{MAX_NAME_BYTES, check_length},
    present::bounds::cut,
};

const DEFAULT: &str = "default";
const LONGEST: usize = 63;

/// A normalised name.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct EnvName(String);

fn is_separator(character: char) -> bool {
    character.is_whitespace() || matches!(character, '-' | '_' | '.')
}

impl EnvName {
    pub(super) fn of_default() -> Self {
        Self(DEFAULT.to_owned())
    }

    /// Takes the name for a new environment.
    pub(super) fn parse(text: &str) -> Result<Self, CallError> {
        let field = Field::EnvironmentName;
        check_length(field, text)?;
        let mut name = String::new();
        for character in text.trim_matches(is_separator).chars() {
            match character {
                _ if character.is_ascii_alphanumeric() => name.push(character.to_ascii_lowercase()),
                _ if !is_separator(character) => {
                    let rule = "may hold ASCII letters, digits, spaces, `-`, `_` and `.`";
                    return Err(field.invalid(format!("{rule}, but not {character:?}")));
                }
                _ if name.ends_with(is_separator) => name.replace_range(name.len() - 1.., "-"),
                '_' | '.' => name.push(character),
                _ => name.push('-'),
            }
        }
        match name.len() {
            0 => Err(field.invalid("needs at least one letter or digit")),
            1..=LONGEST => Ok(Self(name)),
            length => Err(field.invalid(format!("has {length} characters, and the limit is {LONGEST}"))),
        }
    }

    /// Takes a name that should be in use. Empty means `default`.
    pub(crate) fn refer(text: &str) -> Result<Self, CallError> {
        if text.is_empty() {
            return Ok(Self::of_default());
        }
        Self::parse(text).map_err(|_| CallError::EnvironmentNotFound(cut(text.to_owned(), MAX_NAME_BYTES)))
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }

    pub(crate) fn is_default(&self) -> bool {
        self.0 == DEFAULT
    }

    /// Passes on a name whose environment a tenant may make or change.
    pub(super) fn changeable(self) -> Result<Self, CallError> {
        if self.is_default() { Err(EnvironmentError::DefaultIsFixed.into()) } else { Ok(self) }
    }

    pub(super) fn not_found(&self) -> CallError {
        CallError::EnvironmentNotFound(self.0.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_normalised_once_and_for_all() {
        for (given, normal) in [
            ("My Env", "my-env"),
            ("  Sales -- Q3__2025. ", "sales-q3-2025"),
            ("py3.12_geo", "py3.12_geo"),
            ("a\u{a0}b..c", "a-b-c"),
        ] {
            assert_eq!(EnvName::parse(given).unwrap().as_str(), normal);
            assert_eq!(EnvName::parse(normal).unwrap().as_str(), normal);
        }
    }

    #[test]
    fn a_bad_name_is_refused_with_its_cause() {
        for (given, cause) in
            [("", "at least"), ("..", "at least"), ("a/b", "'/'"), ("é", "'é'"), (&"a".repeat(64), "64")]
        {
            assert!(EnvName::parse(given).unwrap_err().to_string().contains(cause), "{given}");
        }
    }
}
