//! Turns errors into gRPC statuses, for the operator or for a tenant.

use std::fmt::Display;

use coilpen_proto::status::{internal_reason::BUILD_FAILED, with_reason};
use tonic::{Code, Status};

use crate::{
    Error, Fault,
    redaction::{Redaction, origins_only},
};

/// A status must fit in a header. A resolver's account starts with the problem and ends with the conclusion.
const KEPT_AT_START_BYTES: usize = 600;
const KEPT_AT_END_BYTES: usize = 1400;

/// The whole cause, as for the `default` build.
pub fn for_operator(error: &Error) -> Status {
    with_reason(Code::FailedPrecondition, BUILD_FAILED, shorten(origins_only(&error.to_string())))
}

pub fn for_tenant(error: &Error, redaction: &Redaction) -> Status {
    let fault = match error {
        Error::Refused(fault, _) => *fault,
        Error::Program { .. } => Fault::BuildFailed,
        _ => return internal(error),
    };
    let (code, reason) = match fault {
        Fault::InvalidRequirement => (Code::InvalidArgument, "INVALID_REQUIREMENT"),
        Fault::InvalidLock => (Code::InvalidArgument, "INVALID_LOCK"),
        Fault::InvalidIndex => (Code::InvalidArgument, "INVALID_INDEX"),
        Fault::InvalidTenant => (Code::InvalidArgument, "INVALID_TENANT"),
        Fault::PackageNotAllowed => (Code::FailedPrecondition, "PACKAGE_NOT_ALLOWED"),
        Fault::PythonNotInstalled => (Code::FailedPrecondition, "PYTHON_NOT_INSTALLED"),
        Fault::Unresolvable => (Code::FailedPrecondition, "UNRESOLVABLE"),
        Fault::TooLarge | Fault::BuildFailed => (Code::FailedPrecondition, BUILD_FAILED),
        Fault::IndexUnavailable => (Code::Unavailable, "INDEX_UNAVAILABLE"),
        Fault::DestinationRefused => (Code::PermissionDenied, "DESTINATION_REFUSED"),
        Fault::TooManyBuilds => (Code::ResourceExhausted, "TOO_MANY_BUILDS"),
    };
    if matches!(fault, Fault::IndexUnavailable | Fault::BuildFailed) {
        tracing::info!(error = shorten(origins_only(&error.to_string())), "a tenant's build failed");
    }
    with_reason(code, reason, shorten(redaction.apply(&error.to_string())))
}

/// A failure of the server's own. Only the log has the cause, which may name anything on the host.
pub fn internal(cause: impl Display) -> Status {
    tracing::error!(cause = origins_only(&cause.to_string()), "the env-manager failed");
    with_reason(Code::Internal, BUILD_FAILED, "the env-manager failed; the cause is in the server's log")
}

fn shorten(message: String) -> String {
    if message.len() <= KEPT_AT_START_BYTES + KEPT_AT_END_BYTES {
        return message;
    }
    let start = &message[..message.floor_char_boundary(KEPT_AT_START_BYTES)];
    format!("{start}\n[…]\n{}", &message[message.ceil_char_boundary(message.len() - KEPT_AT_END_BYTES)..])
}
