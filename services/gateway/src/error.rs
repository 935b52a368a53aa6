//! What can go wrong, and the one place where it becomes a gRPC status.

use std::{borrow::Cow, io, path::PathBuf, time::Duration};

use coilpen_proto::status::{with_reason, with_retry};
use coilpen_store::{Scope, StoreError};
use tonic::{Code, Status};

use crate::{auth::public_scope, environments::EnvironmentError, present::bounds::cut, quota::Overload};

const RETRY_DELAY: Duration = Duration::from_secs(1);
/// A message travels twice in a status's headers, once escaped, and clients drop headers beyond 8 KiB.
const MESSAGE_BYTES: usize = 1500;

/// Why a gateway could not start, or cannot run code. Each message is whole, its cause included.
#[derive(Debug, thiserror::Error)]
pub enum GatewayError {
    /// The operator's token could not be read or written.
    #[error("cannot read or write the token file {}: {cause}", path.display())]
    TokenFile {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The file holds something too weak to be a token.
    #[error(
        "the token file {} must hold at least 32 printable ASCII characters and no space; \
         remove it to have a new token made", .0.display()
    )]
    WeakToken(PathBuf),
    /// The store failed.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// The embedded descriptors are broken.
    #[error("cannot set up reflection: {0}")]
    Reflection(tonic_reflection::server::Error),
    /// `default` could not be built, or its zygotes could not be started.
    #[error("the default environment cannot run code: {0}")]
    Environment(String),
    /// The gateway was drained first.
    #[error("the gateway is stopping")]
    Draining,
}

/// What is wrong with a call, or with the service. What the code did is never one of these.
#[derive(Debug, thiserror::Error)]
pub(crate) enum CallError {
    #[error("send a token in the `authorization` header, as `Bearer TOKEN`")]
    TokenMissing,
    #[error("the token is unknown, expired or revoked")]
    TokenInvalid,
    #[error("this needs a token with {}", public_scope(*.0).as_str_name())]
    ScopeMissing(Scope),
    #[error("{0}")]
    NotGranted(String),
    #[error("this server has no such method")]
    MethodUnknown,
    #[error("the request is over the limit of {} MiB", .0 >> 20)]
    RequestTooLarge(usize),
    #[error(transparent)]
    Overload(#[from] Overload),
    #[error("no tenant is named {0:?}")]
    TenantNotFound(String),
    #[error("a tenant is already named {0:?}")]
    TenantExists(String),
    #[error("no token has that id")]
    TokenNotFound,
    #[error("{field} {problem}")]
    Invalid { field: Field, problem: String },
    #[error("no environment is named {0:?}")]
    EnvironmentNotFound(String),
    #[error(transparent)]
    Environment(#[from] EnvironmentError),
    #[error("no execution has that id")]
    ExecutionNotFound,
    #[error("no content has that name")]
    ContentNotFound,
    #[error("start_byte is past the end of the content, which has {0} bytes")]
    PastEnd(i64),
    #[error("this request_id was used for a different request; use a new one, or repeat the first request exactly")]
    RequestIdReused,
    #[error("the default environment cannot run code: {0}")]
    EnvironmentUnavailable(String),
    #[error("{0}")]
    PeerUnavailable(String),
    #[error("this gateway is stopping; try again, with the same request_id if there was one")]
    Draining,
    #[error(transparent)]
    Store(#[from] StoreError),
    /// A failure that one part of the gateway, or a peer, has put into words of its own.
    #[error("{message}")]
    Worded { code: Code, reason: Cow<'static, str>, message: String },
}

impl CallError {
    pub(crate) fn new(code: Code, reason: impl Into<Cow<'static, str>>, message: impl ToString) -> Self {
        Self::Worded { code, reason: reason.into(), message: message.to_string() }
    }
}

/// The part of a request that was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Field {
    #[error("request")]
    Request,
    #[error("code")]
    Code,
    #[error("variables_json")]
    Variables,
    #[error("return_var")]
    ReturnVar,
    #[error("libraries")]
    Libraries,
    #[error("request_id")]
    RequestId,
    #[error("context.{0}")]
    Context(&'static str),
    #[error("execution_id")]
    ExecutionId,
    #[error("status")]
    Status,
    #[error("page_token")]
    PageToken,
    #[error("a tenant's name")]
    TenantName,
    #[error("a token's name")]
    TokenName,
    #[error("token_id")]
    TokenId,
    #[error("scopes")]
    Scopes,
    #[error("ttl")]
    Ttl,
    #[error("{0}")]
    Policy(&'static str),
    #[error("update_mask")]
    UpdateMask,
    #[error("an environment's name")]
    EnvironmentName,
    #[error("description")]
    Description,
    #[error("python_version")]
    PythonVersion,
    #[error("{0}")]
    Requirements(&'static str),
    #[error("{0}")]
    PackageSetting(&'static str),
    /// A count or a position.
    #[error("{0}")]
    Number(&'static str),
    /// Any other field, and the reason that goes with it.
    #[error("{0}")]
    Named(&'static str, &'static str),
}

impl Field {
    pub(crate) fn invalid(self, problem: impl Into<String>) -> CallError {
        CallError::Invalid { field: self, problem: problem.into() }
    }

    fn reason(self) -> &'static str {
        match self {
            Self::Request | Self::ExecutionId | Self::TokenId => "FIELD_MISSING",
            Self::Code => "INVALID_CODE",
            Self::Variables => "INVALID_VARIABLES",
            Self::ReturnVar => "INVALID_RETURN_VAR",
            Self::Libraries => "INVALID_LIBRARIES",
            Self::RequestId => "INVALID_REQUEST_ID",
            Self::Context(_) => "INVALID_CONTEXT",
            Self::Status => "INVALID_FILTER",
            Self::PageToken => "INVALID_PAGE_TOKEN",
            Self::TenantName | Self::TokenName | Self::EnvironmentName => "INVALID_NAME",
            Self::Description => "INVALID_DESCRIPTION",
            Self::PythonVersion => "INVALID_PYTHON_VERSION",
            Self::Requirements(_) => "INVALID_REQUIREMENT",
            Self::PackageSetting(_) => "INVALID_PACKAGE_SETTINGS",
            Self::Scopes => "INVALID_SCOPES",
            Self::Ttl => "INVALID_TTL",
            Self::Policy(_) | Self::UpdateMask => "INVALID_POLICY",
            Self::Number(_) => "NEGATIVE_NUMBER",
            Self::Named(_, reason) => reason,
        }
    }
}

impl From<CallError> for Status {
    fn from(error: CallError) -> Self {
        let (code, reason) = match &error {
            CallError::TokenMissing => (Code::Unauthenticated, "TOKEN_MISSING"),
            CallError::TokenInvalid => (Code::Unauthenticated, "TOKEN_INVALID"),
            CallError::ScopeMissing(_) => (Code::PermissionDenied, "SCOPE_MISSING"),
            CallError::NotGranted(_) => (Code::PermissionDenied, "NOT_GRANTED"),
            CallError::MethodUnknown => (Code::Unimplemented, "METHOD_UNKNOWN"),
            CallError::RequestTooLarge(_) => (Code::OutOfRange, "REQUEST_TOO_LARGE"),
            CallError::Overload(Overload::Rate { .. }) => (Code::ResourceExhausted, "RATE_LIMITED"),
            CallError::Overload(_) => (Code::ResourceExhausted, "QUEUE_FULL"),
            CallError::TenantNotFound(_) => (Code::NotFound, "TENANT_NOT_FOUND"),
            CallError::TenantExists(_) => (Code::AlreadyExists, "TENANT_EXISTS"),
            CallError::TokenNotFound => (Code::NotFound, "TOKEN_NOT_FOUND"),
            CallError::Invalid { field, .. } => (Code::InvalidArgument, field.reason()),
            CallError::EnvironmentNotFound(_) => (Code::NotFound, "ENVIRONMENT_NOT_FOUND"),
            CallError::Environment(error) => error.code_and_reason(),
            CallError::ExecutionNotFound => (Code::NotFound, "EXECUTION_NOT_FOUND"),
            CallError::ContentNotFound => (Code::NotFound, "CONTENT_NOT_FOUND"),
            CallError::PastEnd(_) => (Code::OutOfRange, "PAST_END_OF_CONTENT"),
            CallError::RequestIdReused => (Code::AlreadyExists, "REQUEST_ID_REUSED"),
            CallError::EnvironmentUnavailable(_) => (Code::Unavailable, "ENVIRONMENT_UNAVAILABLE"),
            CallError::PeerUnavailable(_) => (Code::Unavailable, "PEER_UNAVAILABLE"),
            CallError::Draining => (Code::Unavailable, "DRAINING"),
            CallError::Store(StoreError::Unreadable(_)) => (Code::Internal, "RECORD_UNREADABLE"),
            CallError::Store(_) => (Code::Unavailable, "STORE_UNAVAILABLE"),
            CallError::Worded { code, reason, .. } => (*code, reason.as_ref()),
        };
        let delay = if let CallError::Overload(Overload::Rate { wait, .. }) = error { wait } else { RETRY_DELAY };
        let message = if let CallError::Store(error) = &error {
            // The cause may name hosts and paths, and the caller may not have been authenticated yet.
            tracing::error!(%error, "a call failed in the store");
            "the store failed; the server's log has the cause".to_owned()
        } else {
            cut(error.to_string(), MESSAGE_BYTES)
        };
        match code {
            Code::Unavailable | Code::ResourceExhausted => with_retry(code, reason, message, delay),
            _ => with_reason(code, reason, message),
        }
    }
}
