//! The executor, as the holder of sessions' sandboxes.

use std::time::Duration;

use coilpen_proto::{
    Link,
    internal::{session_host_service_client::SessionHostServiceClient, *},
    status::reason_of,
    v1::{self, SessionState},
};

use super::Session;
use crate::{
    error::CallError,
    peers::{Fault, within},
};

/// A look must not add much to a call that has already waited.
const LOOK_TIMEOUT: Duration = Duration::from_secs(3);
const STOP_TIMEOUT: Duration = Duration::from_secs(60);
/// The first sandbox waits while the runtime layer is built.
const OPEN_TIMEOUT: Duration = Duration::from_secs(900);

pub(super) struct Host(SessionHostServiceClient<Link>);

/// A session as it was seen, and whether its interpreter could be.
pub(super) struct Sight {
    pub(super) session: v1::Session,
    pub(super) jupyter_api: &'static str,
}

impl Sight {
    pub(super) fn of(session: &Session, observed: Result<v1::Session, &Fault>) -> Self {
        let jupyter_api = match &observed {
            Ok(observed) if observed.sandbox.is_some() => "reachable",
            Ok(_) | Err(Fault::NotSent(_) | Fault::Draining) => "unreachable",
            Err(_) => "unknown",
        };
        let unknown = |_| v1::Session { state: SessionState::Unknown.into(), ..v1::Session::default() };
        Self { session: session.shown(observed.unwrap_or_else(unknown)), jupyter_api }
    }
}

/// Passes on what the executor wrote for the tenant.
pub(super) fn relayed(fault: Fault) -> CallError {
    match &fault {
        Fault::Answered(status) if let Some(reason) = reason_of(status) => {
            CallError::new(status.code(), reason, status.message())
        }
        _ => CallError::PeerUnavailable(format!("cannot reach the executor: {fault}")),
    }
}

impl Host {
    pub(super) fn new(link: Link) -> Self {
        Self(SessionHostServiceClient::new(link))
    }

    pub(super) async fn open(&self, like: StartRequest) -> Result<v1::Session, Fault> {
        let request = OpenSandboxRequest { like: Some(like) };
        Ok(within(OPEN_TIMEOUT, self.0.clone().open_sandbox(request)).await?.session.unwrap_or_default())
    }

    pub(super) async fn look_at_all(&self, sessions: &[Session]) -> Vec<Sight> {
        let session_ids = sessions.iter().map(|session| session.row.id.to_string()).collect();
        let answer =
            within(LOOK_TIMEOUT, self.0.clone().observe_sandboxes(ObserveSandboxesRequest { session_ids })).await;
        let sight = |(index, session)| {
            Sight::of(session, answer.as_ref().map(|it| it.sessions.get::<usize>(index).cloned().unwrap_or_default()))
        };
        sessions.iter().enumerate().map(sight).collect()
    }

    pub(super) async fn look_at(&self, session: &Session) -> Sight {
        self.look_at_all(std::slice::from_ref(session)).await.swap_remove(0)
    }

    pub(super) async fn interrupt(
        &self,
        session: &Session,
        execution_id: String,
    ) -> Result<InterruptSandboxResponse, Fault> {
        let request = InterruptSandboxRequest { session_id: session.row.id.to_string(), execution_id };
        within(STOP_TIMEOUT, self.0.clone().interrupt_sandbox(request)).await
    }

    pub(super) async fn replace(&self, like: StartRequest, sandbox_id: String) -> Result<v1::Session, Fault> {
        let request = ReplaceSandboxRequest { like: Some(like), sandbox_id };
        Ok(within(OPEN_TIMEOUT, self.0.clone().replace_sandbox(request)).await?.session.unwrap_or_default())
    }

    pub(super) async fn close(&self, session: &Session) -> Result<(), Fault> {
        let request = CloseSandboxRequest { session_id: session.row.id.to_string() };
        within(STOP_TIMEOUT, self.0.clone().close_sandbox(request)).await.map(drop)
    }
}
