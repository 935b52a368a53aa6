//! An error that names the step that failed.

use std::{fmt::Display, path::Path};

use serde::{Deserialize, Serialize};

/// A confinement step that failed. It is text, because it often crosses from the helper to the executor.
#[derive(Clone, Debug, Serialize, Deserialize, thiserror::Error)]
#[error("could not {step}: {cause}")]
pub struct Error {
    step: String,
    cause: String,
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub(crate) fn new(step: impl Into<String>, cause: impl Display) -> Self {
        Self { step: step.into(), cause: cause.to_string() }
    }
}

/// Names the step behind a result. Word it to follow "could not".
pub(crate) trait Step<T> {
    fn step(self, step: &str) -> Result<T>;
    fn step_on(self, step: &str, path: impl AsRef<Path>) -> Result<T>;
}

impl<T, E: Display> Step<T> for std::result::Result<T, E> {
    fn step(self, step: &str) -> Result<T> {
        self.map_err(|cause| Error::new(step, cause))
    }

    fn step_on(self, step: &str, path: impl AsRef<Path>) -> Result<T> {
        self.map_err(|cause| Error::new(format!("{step} {}", path.as_ref().display()), cause))
    }
}
