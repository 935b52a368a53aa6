//! The generated client with a token, and the checks that most tests make on what it returns.

use std::{fmt::Debug, time::Duration};

use coilpen_proto::{
    status,
    v1::{
        environment_service_client::EnvironmentServiceClient, execution_event::Event,
        execution_service_client::ExecutionServiceClient, *,
    },
};
use serde_json::Value;
use tokio_stream::{Stream, StreamExt};
use tonic::{
    Code, Request,
    metadata::AsciiMetadataValue,
    service::{Interceptor, interceptor::InterceptedService},
    transport::Channel,
};

use super::{GATED, PATIENCE};

/// A request whose timeout a busy machine will not reach.
pub fn request(code: &str) -> ExecuteRequest {
    ExecuteRequest { code: code.to_owned(), timeout: Some(Duration::from_secs(150).into()), ..Default::default() }
}

pub fn in_thread(thread_id: &str, code: &str) -> ExecuteRequest {
    ExecuteRequest { context: Some(Context { thread_id: thread_id.to_owned(), ..Default::default() }), ..request(code) }
}

/// An id that no other test of the shared server uses.
pub fn unique() -> String {
    uuid::Uuid::new_v4().to_string()
}

#[track_caller]
pub fn result_of(execution: &Execution) -> Value {
    assert_eq!(execution.status(), Status::Succeeded, "{execution:#?}");
    serde_json::from_str(&execution.result_json).unwrap_or_else(|error| panic!("{error}: {execution:#?}"))
}

#[track_caller]
pub fn assert_failed(execution: &Execution, status: Status, cause: Cause) -> (&Error, &Failure) {
    let (Some(error), Some(failure)) = (&execution.error, &execution.failure) else { panic!("{execution:#?}") };
    assert_eq!((execution.status(), failure.cause()), (status, cause), "{execution:#?}");
    (error, failure)
}

/// Checks that a call failed with this code and with a reason, and returns its message.
#[track_caller]
pub fn assert_refused(answer: Result<impl Debug, tonic::Status>, code: Code) -> String {
    let refusal = answer.unwrap_err();
    assert!(refusal.code() == code && status::reason_of(&refusal).is_some(), "{refusal:?}");
    refusal.message().to_owned()
}

#[derive(Clone)]
pub struct Bearer(AsciiMetadataValue);

impl Interceptor for Bearer {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, tonic::Status> {
        request.metadata_mut().insert("authorization", self.0.clone());
        Ok(request)
    }
}

#[derive(Clone)]
pub struct Client(InterceptedService<Channel, Bearer>);

impl Client {
    pub fn new(channel: Channel, token: &str) -> Self {
        Self(InterceptedService::new(channel, Bearer(format!("Bearer {token}").parse().unwrap())))
    }

    /// For the `new` of any generated client.
    pub fn service(&self) -> InterceptedService<Channel, Bearer> {
        self.0.clone()
    }

    pub fn rpc(&self) -> ExecutionServiceClient<InterceptedService<Channel, Bearer>> {
        ExecutionServiceClient::new(self.0.clone())
    }

    pub fn environments(&self) -> EnvironmentServiceClient<InterceptedService<Channel, Bearer>> {
        EnvironmentServiceClient::new(self.0.clone())
    }

    pub async fn execute(&self, request: ExecuteRequest) -> Execution {
        patiently(self.rpc().execute(request)).await.unwrap().into_inner().execution.unwrap()
    }

    pub async fn run(&self, code: &str) -> Execution {
        self.execute(request(code)).await
    }

    /// The result of code that must succeed.
    pub async fn result(&self, code: &str) -> Value {
        result_of(&self.run(code).await)
    }

    pub async fn get(&self, id: &str) -> Execution {
        let answer = self
            .rpc()
            .get_execution(GetExecutionRequest { execution_id: id.to_owned(), output_budget_bytes: None })
            .await;
        answer.unwrap().into_inner().execution.unwrap()
    }

    pub async fn list(&self, request: ListExecutionsRequest) -> ListExecutionsResponse {
        self.rpc().list_executions(request).await.unwrap().into_inner()
    }

    pub async fn cancel(&self, id: &str) -> Execution {
        let answer =
            patiently(self.rpc().cancel_execution(CancelExecutionRequest { execution_id: id.to_owned() })).await;
        answer.unwrap().into_inner().execution.unwrap()
    }

    pub async fn read(&self, content: &ContentRef) -> Vec<u8> {
        let (mut bytes, mut next) = (Vec::new(), Some(0));
        while let Some(start_byte) = next {
            let request = ReadContentRequest { name: content.name.clone(), start_byte, max_bytes: 0 };
            let range = self.rpc().read_content(request).await.unwrap().into_inner();
            bytes.extend_from_slice(&range.data);
            next = range.next_start_byte;
        }
        assert_eq!(bytes.len() as i64, content.size_bytes);
        bytes
    }

    pub async fn stream(&self, request: ExecuteRequest) -> Events {
        let stream = self.rpc().stream_execute(StreamExecuteRequest { request: Some(request) }).await.unwrap();
        Events::new(stream.into_inner().map(|response| response.unwrap().event.unwrap()))
    }

    pub async fn watch(&self, id: &str, after_sequence: Option<i64>) -> Events {
        let request = WatchExecutionRequest { execution_id: id.to_owned(), after_sequence };
        let stream = self.rpc().watch_execution(request).await.unwrap();
        Events::new(stream.into_inner().map(|response| response.unwrap().event.unwrap()))
    }

    /// Starts [`GATED`], and returns once it is waiting.
    pub async fn start_gated(&self, thread_id: &str) -> Events {
        let mut events = self.stream(in_thread(thread_id, GATED)).await;
        while events.stdout() != b"before\n" {
            assert!(events.advance().await, "{:#?}", events.seen);
        }
        events
    }

    /// Lets [`GATED`] go on, and returns how often it was started.
    pub async fn open_gate(&self, thread_id: &str) -> Value {
        result_of(
            &self.execute(in_thread(thread_id, "open('go', 'w').close()\nresult = len(open('starts').read())")).await,
        )
    }
}

pub(super) async fn patiently<T>(call: impl Future<Output = T>) -> T {
    tokio::time::timeout(PATIENCE, call).await.expect("the server never answered")
}

/// A stream of events, and those that it has delivered.
pub struct Events {
    stream: Box<dyn Stream<Item = ExecutionEvent> + Unpin>,
    pub seen: Vec<ExecutionEvent>,
}

impl Events {
    pub(super) fn new(stream: impl Stream<Item = ExecutionEvent> + Unpin + 'static) -> Self {
        Self { stream: Box::new(stream), seen: Vec::new() }
    }

    /// Takes one more event. False at the end of the stream.
    pub async fn advance(&mut self) -> bool {
        patiently(self.stream.next()).await.map(|event| self.seen.push(event)).is_some()
    }

    pub async fn finish(&mut self) -> Execution {
        while self.advance().await {}
        match self.seen.last().and_then(|last| last.event.clone()) {
            Some(Event::Finished(execution)) => *execution,
            other => panic!("the stream ended with {other:?}"),
        }
    }

    pub fn id(&self) -> String {
        self.seen[0].execution_id.clone()
    }

    pub fn stdout(&self) -> Vec<u8> {
        let pieces = self.seen.iter().filter_map(|event| match &event.event {
            Some(Event::Output(output)) if output.stream() == coilpen_proto::v1::Stream::Stdout => {
                Some(&output.data[..])
            }
            _ => None,
        });
        pieces.collect::<Vec<_>>().concat()
    }
}
