//! What can go wrong, in words for an operator.

use std::{
    io,
    path::{Path, PathBuf},
};

/// Why the service could not do something. The message holds the whole cause, since it travels as a gRPC status.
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
    /// A requirement is not a package's name with optional extras, versions and markers.
    #[error("the requirement {text:?} {problem}; write a package's name, as in \"pandas\" or \"pandas>=2.2\"")]
    Requirement {
        /// The requirement as given.
        text: String,
        /// What is wrong with it.
        problem: &'static str,
    },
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
    /// The resolver's output is not a list of pinned, hashed packages.
    #[error("cannot lock the requirements: uv gave {0:?}, which is not a pinned version with hashes")]
    Lock(String),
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
