//! Why a call about a repository failed, in words for its caller.

use std::time::Duration;

use coilpen_proto::{internal::CloneFailure, status::with_reason};
use tonic::{Code, Status};

use crate::Error;

#[derive(Debug, thiserror::Error)]
pub(crate) enum RepoError {
    #[error("repo_id {0}")]
    InvalidId(String),
    #[error("{0}")]
    InvalidPin(String),
    #[error("this bot has no repository named {0:?}")]
    NotFound(String),
    #[error("this bot already has something named {0:?} under BOT_REPOS_PATH; delete it, or choose another repo_id")]
    Exists(String),
    #[error("the executor has no git at {0:?}; install git there, or name it in the setting `git`")]
    GitMissing(String),
    #[error("the repository does not fit in the tenant's disk quota; delete some files, or import less with `depth`")]
    Quota,
    #[error("the workspaces' volume has no room for the repository")]
    Volume,
    #[error("git did not finish within {} s", .0.as_secs_f64())]
    TimedOut(Duration),
    #[error("{0}")]
    Refused(String),
    #[error("the source has no branch, tag or commit {0:?}: {1}")]
    NoSuchRef(String, String),
    #[error("git could not clone the repository: {0}")]
    CloneFailed(String),
    #[error("git could not compare the repository with its commit: {0}")]
    Damaged(String),
    #[error(transparent)]
    Executor(#[from] Error),
}

impl From<RepoError> for CloneFailure {
    fn from(error: RepoError) -> Self {
        let (code, reason) = match &error {
            RepoError::InvalidId(_) => (Code::InvalidArgument, "INVALID_REPO_ID"),
            RepoError::InvalidPin(_) => (Code::InvalidArgument, "INVALID_PIN"),
            RepoError::NotFound(_) => (Code::NotFound, "REPOSITORY_NOT_FOUND"),
            RepoError::Exists(_) => (Code::AlreadyExists, "REPOSITORY_EXISTS"),
            RepoError::GitMissing(_) => (Code::FailedPrecondition, "GIT_MISSING"),
            RepoError::Quota | RepoError::Volume => (Code::ResourceExhausted, "WORKSPACE_FULL"),
            RepoError::TimedOut(_) => (Code::DeadlineExceeded, "GIT_TIMED_OUT"),
            RepoError::Refused(_) => (Code::PermissionDenied, "DESTINATION_REFUSED"),
            RepoError::NoSuchRef(..) => (Code::NotFound, "REF_NOT_FOUND"),
            RepoError::CloneFailed(_) => (Code::FailedPrecondition, "IMPORT_FAILED"),
            RepoError::Damaged(_) => (Code::FailedPrecondition, "REPOSITORY_DAMAGED"),
            RepoError::Executor(_) => (Code::Internal, "EXECUTOR_FAILED"),
        };
        let message = if let RepoError::Executor(error) = &error {
            // The cause names the host's paths.
            tracing::error!(%error, "a call about a repository failed");
            "the executor failed; its log has the cause".to_owned()
        } else {
            error.to_string()
        };
        Self { code: code.into(), reason: reason.into(), message }
    }
}

impl From<RepoError> for Status {
    fn from(error: RepoError) -> Self {
        let CloneFailure { code, reason, message } = error.into();
        with_reason(code.into(), &reason, message)
    }
}
