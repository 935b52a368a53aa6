//! What can go wrong in an executor.

use std::{io, path::Path, path::PathBuf};

use coilpen_proto::status::with_reason;
use tonic::{Code, Status};

/// A fault of the executor or its host. What submitted code does is never one.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Confinement failed.
    #[error(transparent)]
    Sandbox(#[from] coilpen_sandbox::Error),
    /// A file operation failed.
    #[error("could not {step} {}: {cause}", path.display())]
    File {
        /// What was being done.
        step: &'static str,
        /// To what.
        path: PathBuf,
        /// Why it failed.
        cause: io::Error,
    },
    /// env-manager did not hand over a build.
    #[error("could not get the build from env-manager: {}", .0.message())]
    EnvManager(#[from] tonic::Status),
    /// The packages of a tenant's environment keep its interpreter from starting.
    #[error("the environment does not start: {0}")]
    Environment(String),
    /// Anything else, in words.
    #[error("{0}")]
    Other(String),
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

/// Names the step and the path behind a file operation's result.
pub(crate) trait OnPath<T> {
    fn on(self, step: &'static str, path: impl AsRef<Path>) -> Result<T>;
}

impl<T, E: Into<io::Error>> OnPath<T> for std::result::Result<T, E> {
    fn on(self, step: &'static str, path: impl AsRef<Path>) -> Result<T> {
        self.map_err(|cause| Error::File { step, path: path.as_ref().to_owned(), cause: cause.into() })
    }
}

/// How a call answers when the executor itself has failed.
pub(crate) fn fault(error: impl ToString) -> Status {
    with_reason(Code::Internal, "EXECUTOR_FAILED", error.to_string())
}

/// Runs file work off the runtime's threads.
pub(crate) async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(|error| Error::Other(format!("a task failed: {error}")))?
}
