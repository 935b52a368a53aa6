//! What can go wrong, in words for an operator.

use std::{
    io,
    path::{Path, PathBuf},
};

/// Why the service could not do something. The message holds the whole cause, host paths included.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file or folder could not be used.
    #[error("cannot {action} {}: {cause}", path.display())]
    Io {
        /// What was being done.
        action: &'static str,
        /// What it was being done to.
        path: PathBuf,
        /// The system's answer.
        cause: io::Error,
    },
    /// The build cannot be made as it was asked for.
    #[error("{1}")]
    Refused(Fault, String),
    /// A step could not be confined, and so was not run.
    #[error("{0}")]
    Confinement(#[from] coilpen_sandbox::Error),
    /// A setting of the operator's cannot be used.
    #[error("{0}")]
    Setting(String),
    /// The interpreter is missing or unfit.
    #[error(
        "cannot use {} as the interpreter: {problem}. Install CPython 3.9 or later, and put it on PATH as python3 or \
         name it in the `python` setting",
        program.display()
    )]
    Interpreter {
        /// The interpreter as configured or found.
        program: PathBuf,
        /// What is wrong with it.
        problem: String,
    },
    /// The configured uv is missing or unfit.
    #[error("cannot use {} as uv: {problem}. Correct the `uv` setting, or remove it", program.display())]
    Uv {
        /// The program as configured.
        program: PathBuf,
        /// What is wrong with it.
        problem: String,
    },
    /// A program failed.
    #[error("cannot {action}:\n{output}")]
    Program {
        /// What it was run for.
        action: &'static str,
        /// The end of what it printed.
        output: String,
    },
}

/// What stands in a build's way, where a tenant may be told.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// A requirement, or a pattern of names, is malformed or names something other than a package.
    InvalidRequirement,
    /// A lock is malformed, or does not meet the requirements.
    InvalidLock,
    /// A private index's settings are malformed.
    InvalidIndex,
    /// A build that would belong to one tenant names none.
    InvalidTenant,
    /// A package is refused by name.
    PackageNotAllowed,
    /// No interpreter has the version.
    PythonNotInstalled,
    /// No set of versions meets the requirements.
    Unresolvable,
    /// The build outgrew its cap.
    TooLarge,
    /// A step failed, or took too long.
    BuildFailed,
    /// An index did not answer, or refused.
    IndexUnavailable,
    /// A private index is at, or leads to, a place that the tenant may not reach.
    DestinationRefused,
    /// The tenant has too many builds waiting.
    TooManyBuilds,
}

impl Fault {
    pub(crate) fn because(self, message: impl Into<String>) -> Error {
        Error::Refused(self, message.into())
    }
}

/// Adds the step and the path to an I/O error.
pub(crate) trait OnPath<T> {
    fn on(self, action: &'static str, path: &Path) -> Result<T, Error>;
}

impl<T, E: Into<io::Error>> OnPath<T> for Result<T, E> {
    fn on(self, action: &'static str, path: &Path) -> Result<T, Error> {
        self.map_err(|cause| Error::Io { action, path: path.to_owned(), cause: cause.into() })
    }
}
