//! Why a file call failed, in words for its caller. No host path is among them.

use std::io;

use coilpen_proto::{
    internal::Finished,
    status::with_reason,
    v1::{self, Cause, WorkspacePath},
};
use rustix::io::Errno;
use tonic::{Code, Status};

use crate::{
    Error,
    disk::{Full, Room},
    outcome,
    workspace::DEFAULT_REPOSITORY,
};

#[derive(Debug, thiserror::Error)]
pub(crate) enum Refusal {
    #[error("location {0}")]
    Invalid(String),
    #[error("{0:?} does not exist")]
    NotFound(String),
    /// The top of a workspace that nothing has used yet.
    #[error("{:?} is a folder", .0.display())]
    Unmade(WorkspacePath),
    #[error("this bot has no repository named {0:?}")]
    NoRepository(String),
    #[error("{0:?} is a symbolic link, and links are not followed; name the file that it points to")]
    Link(String),
    #[error("{0:?} is not a folder")]
    NotAFolder(String),
    #[error("{0:?} is {1}, not a regular file")]
    NotAFile(String, &'static str),
    #[error("{0:?} is a folder that is not empty; ask for a recursive delete")]
    NotEmpty(String),
    #[error("start_byte is past the end of the file, which has {0} bytes")]
    PastEnd(u64),
    #[error("{0:?} would be over the limit of {1} bytes for one file; the operator can raise file_size_bytes")]
    TooLarge(String, u64),
    #[error(
        "there is no room within the tenant's quota of {} bytes and {} files and folders; delete what is not needed, \
         or ask the operator", .0.bytes, .0.inodes
    )]
    OverQuota(Room),
    #[error("the volume that holds the workspaces is nearly full; delete what is not needed, or ask the operator")]
    VolumeFull,
    #[error("the tenant has {0} uploads under way; wait for one to end")]
    TooManyUploads(usize),
    #[error("the upload ended before its last part, so nothing was written")]
    Incomplete,
    #[error("running code changed {0:?} at the same moment; try again")]
    Raced(String),
    #[error("the execution has ended")]
    Ended,
    #[error("the executor could not reach the workspace; its log has the cause")]
    Fault(#[from] Error),
}

impl Refusal {
    pub(super) fn in_unmade_workspace(location: WorkspacePath) -> Self {
        if !["", DEFAULT_REPOSITORY].contains(&location.repo_id.as_str()) {
            Self::NoRepository(location.repo_id)
        } else if location.names().next().is_none() {
            Self::Unmade(location)
        } else {
            Self::NotFound(location.display())
        }
    }

    pub(super) fn full(why: Full, quota: Room) -> Self {
        match why {
            Full::Quota => Self::OverQuota(quota),
            Full::Volume => Self::VolumeFull,
        }
    }

    /// Explains what the system said about the entry that is `shown`.
    pub(super) fn of(error: impl Into<io::Error>, shown: String) -> Self {
        let cause = error.into();
        match Errno::from_io_error(&cause) {
            Some(Errno::NOENT) => Self::NotFound(shown),
            Some(Errno::NOTDIR) => Self::NotAFolder(shown),
            Some(Errno::ISDIR) => Self::NotAFile(shown, "a folder"),
            Some(Errno::NAMETOOLONG) => Self::Invalid("has a name that is too long for the file system".into()),
            Some(Errno::NOSPC | Errno::DQUOT) => Self::VolumeFull,
            // Access was restored a moment earlier.
            Some(Errno::ACCESS | Errno::NOTEMPTY | Errno::EXIST | Errno::WOULDBLOCK) => Self::Raced(shown),
            _ => Self::Fault(Error::File { step: "reach", path: shown.into(), cause }),
        }
    }

    /// The end of an execution whose input file was refused.
    pub fn outcome(self) -> Finished {
        let (status, cause) = match &self {
            Self::Fault(error) => {
                tracing::error!(%error, "an input file could not be written");
                return outcome::not_started(&Error::Other(self.to_string()));
            }
            Self::TooLarge(..) => (v1::Status::ResourceLimit, Cause::FileSizeLimit),
            Self::OverQuota(_) | Self::VolumeFull => (v1::Status::ResourceLimit, Cause::DiskLimit),
            _ => (v1::Status::UserError, Cause::Exception),
        };
        let mut finished = outcome::not_started(&Error::Other(format!("an input file was not written: {self}")));
        finished.set_status(status);
        finished.error.get_or_insert_default().r#type = "OSError".into();
        let failure = finished.failure.get_or_insert_default();
        failure.set_cause(cause);
        failure.next_steps = vec!["None of the code ran. Correct `files` or the workspace, and send it again.".into()];
        finished
    }
}

impl From<Refusal> for Status {
    fn from(refusal: Refusal) -> Self {
        let (code, reason) = match &refusal {
            Refusal::Invalid(_) => (Code::InvalidArgument, "INVALID_PATH"),
            Refusal::NotFound(_) => (Code::NotFound, "FILE_NOT_FOUND"),
            Refusal::NoRepository(_) => (Code::NotFound, "REPOSITORY_NOT_FOUND"),
            Refusal::Link(_) => (Code::FailedPrecondition, "LINK_NOT_FOLLOWED"),
            Refusal::NotAFolder(_) => (Code::FailedPrecondition, "NOT_A_FOLDER"),
            Refusal::NotAFile(..) | Refusal::Unmade(_) => (Code::FailedPrecondition, "NOT_A_FILE"),
            Refusal::NotEmpty(_) => (Code::FailedPrecondition, "FOLDER_NOT_EMPTY"),
            Refusal::PastEnd(_) => (Code::OutOfRange, "PAST_END_OF_FILE"),
            Refusal::TooLarge(..) => (Code::OutOfRange, "FILE_TOO_LARGE"),
            Refusal::OverQuota(_) | Refusal::VolumeFull => (Code::ResourceExhausted, "WORKSPACE_FULL"),
            Refusal::TooManyUploads(_) => (Code::ResourceExhausted, "TOO_MANY_UPLOADS"),
            Refusal::Incomplete => (Code::Aborted, "UPLOAD_INCOMPLETE"),
            Refusal::Raced(_) => (Code::Aborted, "FILE_CHANGED"),
            Refusal::Ended => (Code::FailedPrecondition, "EXECUTION_ENDED"),
            Refusal::Fault(error) => {
                tracing::error!(%error, "a file call failed");
                (Code::Internal, "EXECUTOR_FAILED")
            }
        };
        with_reason(code, reason, refusal.to_string())
    }
}
