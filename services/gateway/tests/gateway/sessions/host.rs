//! The scripted executor's sandboxes, which are only ids.

use coilpen_proto::{
    internal::{session_host_service_server::SessionHostService, start_request::Work, *},
    status::{internal_reason::SANDBOX_UNIDENTIFIED, with_reason},
    v1::{self, SessionState},
};
use tonic::{Code, Request, Response, Status};

use crate::executor::{ScriptedExecutor, State};

type Reply<T> = Result<Response<T>, Status>;

fn session_of(like: Option<StartRequest>) -> String {
    let Some(Work::Cell(cell)) = like.unwrap().work else { panic!("it is not like a cell") };
    cell.session.unwrap().id
}

impl State {
    fn view(&self, session: &str) -> v1::Session {
        let sandbox = self.sandboxes.get(session).map(|id| v1::Sandbox { id: id.clone(), ..Default::default() });
        let state = if sandbox.is_some() { SessionState::Idle } else { SessionState::NoSandbox };
        v1::Session { state: state.into(), sandbox, ..Default::default() }
    }
}

#[tonic::async_trait]
impl SessionHostService for ScriptedExecutor {
    async fn open_sandbox(&self, request: Request<OpenSandboxRequest>) -> Reply<OpenSandboxResponse> {
        let session = session_of(request.into_inner().like);
        self.with(|state| {
            state.reach()?;
            state.refusals.pop_front().map_or(Ok(()), Err)?;
            state.sandboxes.insert(session.clone(), "first".into());
            Ok(OpenSandboxResponse { session: Some(state.view(&session)) }.into())
        })
    }

    async fn observe_sandboxes(&self, request: Request<ObserveSandboxesRequest>) -> Reply<ObserveSandboxesResponse> {
        self.with(|state| {
            state.reach()?;
            let sessions = request.get_ref().session_ids.iter().map(|session| state.view(session)).collect();
            Ok(ObserveSandboxesResponse { sessions }.into())
        })
    }

    async fn interrupt_sandbox(&self, request: Request<InterruptSandboxRequest>) -> Reply<InterruptSandboxResponse> {
        let InterruptSandboxRequest { session_id, execution_id } = request.into_inner();
        Ok(InterruptSandboxResponse { session: Some(self.with(|state| state.view(&session_id))), execution_id }.into())
    }

    async fn replace_sandbox(&self, request: Request<ReplaceSandboxRequest>) -> Reply<ReplaceSandboxResponse> {
        let session = session_of(request.into_inner().like);
        self.with(|state| {
            state.reach()?;
            let unidentified = || with_reason(Code::FailedPrecondition, SANDBOX_UNIDENTIFIED, "it has none");
            *state.sandboxes.get_mut(&session).ok_or_else(unidentified)? = "next".into();
            Ok(ReplaceSandboxResponse { session: Some(state.view(&session)) }.into())
        })
    }

    async fn close_sandbox(&self, request: Request<CloseSandboxRequest>) -> Reply<CloseSandboxResponse> {
        self.with(|state| {
            state.reach()?;
            state.sandboxes.remove(&request.get_ref().session_id);
            Ok(CloseSandboxResponse {}.into())
        })
    }
}
