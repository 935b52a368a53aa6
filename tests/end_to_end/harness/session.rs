//! A session, driven through the generated client.

use std::time::Duration;

use coilpen_proto::v1::{session_service_client::SessionServiceClient, *};
use tokio_stream::StreamExt;
use tonic::{service::interceptor::InterceptedService, transport::Channel};

use super::{
    Client, Events,
    client::{Bearer, patiently},
    eventually,
};

pub fn cell(code: &str) -> RunCellRequest {
    RunCellRequest { code: code.to_owned(), ..Default::default() }
}

#[derive(Clone)]
pub struct Notebook {
    pub client: Client,
    /// As it was created.
    pub session: Session,
}

impl Client {
    pub fn sessions(&self) -> SessionServiceClient<InterceptedService<Channel, Bearer>> {
        SessionServiceClient::new(self.service())
    }

    pub async fn try_open(&self, request: CreateSessionRequest) -> Result<Notebook, tonic::Status> {
        let session = self.sessions().create_session(request).await?.into_inner().session.unwrap();
        Ok(Notebook { client: self.clone(), session })
    }

    pub async fn open(&self) -> Notebook {
        self.try_open(CreateSessionRequest::default()).await.unwrap()
    }
}

impl Notebook {
    pub fn id(&self) -> String {
        self.session.id.clone()
    }

    pub async fn try_send(&self, request: RunCellRequest) -> Result<Execution, tonic::Status> {
        let request = RunCellRequest { session_id: self.id(), ..request };
        Ok(patiently(self.client.sessions().run_cell(request)).await?.into_inner().execution.unwrap())
    }

    pub async fn send(&self, request: RunCellRequest) -> Execution {
        self.try_send(request).await.unwrap()
    }

    pub async fn run(&self, code: &str) -> Execution {
        self.send(cell(code)).await
    }

    /// What a cell that must succeed printed.
    pub async fn printed(&self, code: &str) -> String {
        let execution = self.run(code).await;
        assert_eq!(execution.status(), Status::Succeeded, "{execution:#?}");
        execution.stdout.trim_end().to_owned()
    }

    /// Returns once the cell has its place in the queue.
    pub async fn queue(&self, code: &str) -> Execution {
        self.send(RunCellRequest { wait: Some(Duration::ZERO.into()), ..cell(code) }).await
    }

    /// Returns once the cell has printed something.
    pub async fn begin(&self, request: RunCellRequest) -> Events {
        let request = Some(RunCellRequest { session_id: self.id(), ..request });
        let stream = self.client.sessions().stream_run_cell(StreamRunCellRequest { request }).await.unwrap();
        let mut events = Events::new(stream.into_inner().map(|response| response.unwrap().event.unwrap()));
        while events.stdout().is_empty() {
            assert!(events.advance().await, "{:#?}", events.seen);
        }
        events
    }

    pub async fn get(&self) -> Result<Session, tonic::Status> {
        let answer = self.client.sessions().get_session(GetSessionRequest { session_id: self.id() }).await?;
        Ok(answer.into_inner().session.unwrap())
    }

    /// Returns why it has none.
    pub async fn until_it_has_no_sandbox(&self) -> String {
        let look = async || self.get().await.ok().filter(|session| session.state() == SessionState::NoSandbox);
        eventually("its sandbox has ended", look).await.no_sandbox_because
    }

    pub async fn wait(&self, wait: Option<Duration>) -> WaitSessionResponse {
        let request = WaitSessionRequest { session_id: self.id(), wait: wait.map(Into::into), ..Default::default() };
        self.client.sessions().wait_session(request).await.unwrap().into_inner()
    }

    /// Returns the id of the cell that was interrupted.
    pub async fn interrupt(&self, execution_id: &str) -> String {
        let request = InterruptSessionRequest { session_id: self.id(), execution_id: execution_id.to_owned() };
        self.client.sessions().interrupt_session(request).await.unwrap().into_inner().execution_id
    }

    pub async fn restart(&self, sandbox_id: &str) -> RestartSessionResponse {
        let request = RestartSessionRequest { session_id: self.id(), sandbox_id: sandbox_id.to_owned() };
        self.client.sessions().restart_session(request).await.unwrap().into_inner()
    }

    pub async fn delete(&self) {
        self.client.sessions().delete_session(DeleteSessionRequest { session_id: self.id() }).await.unwrap();
    }
}
