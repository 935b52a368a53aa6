//! An artifact's name.

use crate::error::{CallError, Field};

const FIELD: Field = Field::Named("an artifact's path", "INVALID_ARTIFACT_PATH");
const MAX_BYTES: usize = 1024;

/// It is relative and has no `..`, so that a client can save it under a folder without a second thought.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct ArtifactPath(String);

fn check_text(text: &str) -> Result<(), CallError> {
    if text.len() > MAX_BYTES {
        return Err(FIELD.invalid(format!("has {} bytes, and the limit is {MAX_BYTES}", text.len())));
    }
    match text.chars().find(|&character| character.is_control() || character == '\\') {
        Some(character) => Err(FIELD.invalid(format!("cannot contain {character:?}"))),
        None => Ok(()),
    }
}

/// The start of a path, spelled as paths are stored.
pub(super) fn prefix(text: &str) -> Result<&str, CallError> {
    check_text(text)?;
    Ok(if matches!(text, "." | "/") { "" } else { text.trim_start_matches("./") })
}

impl ArtifactPath {
    pub(crate) fn parse(text: &str) -> Result<Self, CallError> {
        check_text(text)?;
        let parts: Vec<_> = text.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
        if parts.is_empty() || parts.contains(&"..") || text.starts_with('/') || text.ends_with('/') {
            let problem =
                format!("must be a relative file name without `..`, such as \"outputs/a.json\", not {text:?}");
            return Err(FIELD.invalid(problem));
        }
        Ok(Self(parts.join("/")))
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_has_one_spelling_and_stays_below_its_root() {
        assert_eq!(ArtifactPath::parse("./a//b/./é..txt").unwrap().as_str(), "a/b/é..txt");
        for bad in ["", ".", "/a", "a/", "a/../b", "..\\a", "a\0", "a\nb", &"x".repeat(MAX_BYTES + 1)] {
            assert!(ArtifactPath::parse(bad).is_err(), "{bad:?}");
        }
    }
}
