//! The record of an execution.

use sqlx::{Row, any::AnyRow};

use crate::{ExecutionId, SessionId, StoreError, TenantId, TokenId};

/// Declares an enum that is stored by name.
macro_rules! named {
    ($(#[$meta:meta])* $name:ident { $($(#[$variant_meta:meta])* $variant:ident = $text:literal,)+ }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name {
            $($(#[$variant_meta])* $variant,)+
        }

        impl $name {
            pub(crate) fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)+
                }
            }

            #[allow(dead_code, reason = "some sets of names are only ever written")]
            pub(crate) fn from_name(name: &str) -> Result<Self, $crate::StoreError> {
                match name {
                    $($text => Ok(Self::$variant),)+
                    _ => Err($crate::StoreError::Unreadable(format!("the {} {name:?}", stringify!($name)))),
                }
            }
        }
    };
}
pub(crate) use named;

/// Selects what `Record::from_row` reads.
macro_rules! select_records {
    ($rest:literal) => {
        concat!(
            "SELECT id, tenant_id, token_id, kind, bot_id, thread_id, user_id, request_id, request_sha256, \
             environment, build_digest, code_sha256, code_bytes, executor, boot_id, create_time, cancel_time, status, \
             last_sequence, stdout_bytes, stderr_bytes, start_time, end_time, isolation_tier, started, outcome, \
             hold_time, scan_id, notes, session_id FROM executions ",
            $rest
        )
    };
}
pub(crate) use select_records;

named! {
    /// The sorts of work that an execution can be.
    Kind {
        /// A one-shot run.
        Run = "run",
        /// A cell of a session.
        Cell = "cell",
        /// An attempt at a mission's check.
        Check = "check",
    }
}

named! {
    /// How far an execution has come.
    #[derive(Default)]
    Status {
        /// Waiting for a sandbox.
        #[default]
        Queued = "queued",
        /// A sandbox has the code.
        Running = "running",
        /// The code reached its end.
        Succeeded = "succeeded",
        /// The code failed.
        UserError = "user_error",
        /// The code was refused.
        PolicyDenied = "policy_denied",
        /// The code ran into a limit.
        ResourceLimit = "resource_limit",
        /// A caller stopped it.
        Cancelled = "cancelled",
        /// Coilpen failed.
        InternalError = "internal_error",
    }
}

/// A caller's labels. Any may be empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Labels {
    /// The agent.
    pub bot_id: String,
    /// The conversation.
    pub thread_id: String,
    /// The person.
    pub user_id: String,
    /// The scan.
    pub scan_id: String,
}

impl Labels {
    pub(crate) fn from_row(row: &AnyRow) -> Result<Self, StoreError> {
        Ok(Self {
            bot_id: row.try_get("bot_id")?,
            thread_id: row.try_get("thread_id")?,
            user_id: row.try_get("user_id")?,
            scan_id: row.try_get("scan_id")?,
        })
    }

    /// Each with its column.
    pub(crate) fn columns(&self) -> [(&'static str, &str); 4] {
        [
            ("bot_id", &self.bot_id),
            ("thread_id", &self.thread_id),
            ("user_id", &self.user_id),
            ("scan_id", &self.scan_id),
        ]
    }
}

/// The one process that may run an execution.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Placement {
    /// The executor's name.
    pub executor: String,
    /// Which life of that executor. It is empty while the execution waits in a gateway's queue.
    pub boot_id: String,
}

impl Placement {
    /// No boot yet, so nothing can have started the execution.
    pub fn waiting_for(executor: &str) -> Self {
        Self { executor: executor.to_owned(), boot_id: String::new() }
    }
}

/// What an execution's stored events add up to.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Progress {
    /// How far it has come.
    pub status: Status,
    /// The number of the last event. Number 0 is the record itself.
    pub last_sequence: i64,
    /// The bytes of standard output in those events.
    pub stdout_bytes: i64,
    /// The bytes of standard error in those events.
    pub stderr_bytes: i64,
    /// How many of those events are notes, which the execution lists.
    pub notes: i64,
    /// When a sandbox took the code.
    pub start_time: Option<i64>,
    /// When it ended. Once this is set, nothing changes.
    pub end_time: Option<i64>,
    /// The tier that confined it, or nothing.
    pub isolation_tier: String,
    /// The gateway's encoding of the start, or nothing.
    pub started: Vec<u8>,
    /// The gateway's short encoding of the end, or nothing.
    pub outcome: Vec<u8>,
}

/// An execution, without its code and its events.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    /// Its id.
    pub id: ExecutionId,
    /// Whose it is.
    pub tenant: TenantId,
    /// The token that asked for it.
    pub token: TokenId,
    /// What sort of work it is.
    pub kind: Kind,
    /// The session that it is a cell of.
    pub session: Option<SessionId>,
    /// The caller's labels.
    pub labels: Labels,
    /// The caller's idempotency key.
    pub request_id: Option<String>,
    /// The fingerprint of the whole request.
    pub request_sha256: String,
    /// The environment's name.
    pub environment: String,
    /// The build that the name stood for.
    pub build_digest: String,
    /// The digest of the code.
    pub code_sha256: String,
    /// The length of the code.
    pub code_bytes: i64,
    /// Absent if it was never meant to start.
    pub placement: Option<Placement>,
    /// When it was recorded.
    pub create_time: i64,
    /// When a caller first asked to stop it.
    pub cancel_time: Option<i64>,
    /// When a gateway last said that it still has it in its queue.
    pub hold_time: Option<i64>,
    /// How far it has come.
    pub progress: Progress,
}

impl Record {
    /// Whether its last event is stored.
    pub fn is_finished(&self) -> bool {
        self.progress.end_time.is_some()
    }

    /// Whether it is in a gateway's queue, where no executor has heard of it.
    pub fn is_waiting(&self) -> bool {
        !self.is_finished() && self.boot_id() == Some("")
    }

    pub(crate) fn boot_id(&self) -> Option<&str> {
        self.placement.as_ref().map(|placement| placement.boot_id.as_str())
    }

    pub(crate) fn from_row(row: &AnyRow) -> Result<Self, StoreError> {
        let executor: Option<String> = row.try_get("executor")?;
        let boot_id: Option<String> = row.try_get("boot_id")?;
        Ok(Self {
            id: ExecutionId(row.try_get("id")?),
            tenant: TenantId(row.try_get("tenant_id")?),
            token: TokenId(row.try_get("token_id")?),
            kind: Kind::from_name(row.try_get("kind")?)?,
            session: Some(row.try_get("session_id")?).filter(|id: &String| !id.is_empty()).map(SessionId),
            labels: Labels::from_row(row)?,
            request_id: row.try_get("request_id")?,
            request_sha256: row.try_get("request_sha256")?,
            environment: row.try_get("environment")?,
            build_digest: row.try_get("build_digest")?,
            code_sha256: row.try_get("code_sha256")?,
            code_bytes: row.try_get("code_bytes")?,
            placement: executor.zip(boot_id).map(|(executor, boot_id)| Placement { executor, boot_id }),
            create_time: row.try_get("create_time")?,
            cancel_time: row.try_get("cancel_time")?,
            hold_time: row.try_get("hold_time")?,
            progress: Progress {
                status: Status::from_name(row.try_get("status")?)?,
                last_sequence: row.try_get("last_sequence")?,
                stdout_bytes: row.try_get("stdout_bytes")?,
                stderr_bytes: row.try_get("stderr_bytes")?,
                notes: row.try_get("notes")?,
                start_time: row.try_get("start_time")?,
                end_time: row.try_get("end_time")?,
                isolation_tier: row.try_get("isolation_tier")?,
                started: row.try_get("started")?,
                outcome: row.try_get("outcome")?,
            },
        })
    }
}
