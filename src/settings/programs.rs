//! A list of programs in one string.

use std::{convert::Infallible, path::PathBuf, str::FromStr};

/// Paths or names, separated by commas or line breaks.
#[derive(Clone, Debug, Default)]
pub struct Programs(pub Vec<PathBuf>);

impl FromStr for Programs {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        Ok(Self(text.split([',', '\n']).map(str::trim).filter(|item| !item.is_empty()).map(PathBuf::from).collect()))
    }
}
