//! Sessions, on an executor that runs nothing.

mod host;

use std::time::Duration;

use coilpen_proto::{
    Link,
    status::with_reason,
    v1::{session_service_client::SessionServiceClient, *},
};
use tonic::Code;

use crate::{
    executor::{returned, started, stdout},
    rig::{Answer, Client, Rig, assert_fails},
};

fn stub(client: &Client) -> SessionServiceClient<Link> {
    SessionServiceClient::new(client.link.clone())
}

fn in_thread(thread_id: &str) -> CreateSessionRequest {
    let context = Some(Context { thread_id: thread_id.into(), ..Default::default() });
    CreateSessionRequest { context, ..Default::default() }
}

async fn create(client: &Client, request: CreateSessionRequest) -> Answer<Session> {
    Ok(stub(client).create_session(client.signed(request)).await?.into_inner().session.unwrap())
}

async fn get(client: &Client, id: &str) -> Answer<Session> {
    let request = client.signed(GetSessionRequest { session_id: id.into() });
    Ok(stub(client).get_session(request).await?.into_inner().session.unwrap())
}

async fn list(client: &Client, request: ListSessionsRequest) -> Answer<ListSessionsResponse> {
    Ok(stub(client).list_sessions(client.signed(request)).await?.into_inner())
}

async fn delete(client: &Client, id: &str) -> Answer<()> {
    stub(client).delete_session(client.signed(DeleteSessionRequest { session_id: id.into() })).await.map(drop)
}

fn cell(id: &str) -> RunCellRequest {
    RunCellRequest {
        session_id: id.into(),
        code: "pass".into(),
        wait: Some(Duration::ZERO.into()),
        ..Default::default()
    }
}

async fn run(client: &Client, request: RunCellRequest) -> Answer<Execution> {
    Ok(stub(client).run_cell(client.signed(request)).await?.into_inner().execution.unwrap())
}

async fn wait(client: &Client, id: &str, execution_id: &str, after_sequence: i64) -> Answer<WaitSessionResponse> {
    let request =
        WaitSessionRequest { session_id: id.into(), execution_id: execution_id.into(), after_sequence, wait: None };
    Ok(stub(client).wait_session(client.signed(request)).await?.into_inner())
}

async fn restart(client: &Client, id: &str) -> Answer<RestartSessionResponse> {
    let request = client.signed(RestartSessionRequest { session_id: id.into(), ..Default::default() });
    Ok(stub(client).restart_session(request).await?.into_inner())
}

/// Shows that `other` cannot find or change, through this method, what `owner` has.
pub async fn isolated(method: &str, owner: &Client, other: &Client) {
    let request = CreateSessionRequest { request_id: method.into(), ..in_thread(method) };
    let session = create(owner, request.clone()).await.unwrap();
    let (id, session_id) = (&session.id, session.id.clone());
    let answer = match method {
        "CreateSession" => return assert_ne!(create(other, request).await.unwrap().id, session.id),
        "ListSessions" => {
            let request = ListSessionsRequest { context: request.context, ..Default::default() };
            assert_eq!(list(other, request.clone()).await.unwrap().sessions, []);
            return assert_eq!(list(owner, request).await.unwrap().sessions, [session]);
        }
        "GetSession" => get(other, id).await.map(drop),
        "DeleteSession" => delete(other, id).await,
        "RunCell" => run(other, cell(id)).await.map(drop),
        "StreamRunCell" => {
            stub(other).stream_run_cell(other.signed(StreamRunCellRequest { request: Some(cell(id)) })).await.map(drop)
        }
        "WaitSession" => wait(other, id, "", 0).await.map(drop),
        "InterruptSession" => {
            let request = InterruptSessionRequest { session_id, ..Default::default() };
            stub(other).interrupt_session(other.signed(request)).await.map(drop)
        }
        "RestartSession" => restart(other, id).await.map(drop),
        "ExportSession" => {
            stub(other).export_session(other.signed(ExportSessionRequest { session_id })).await.map(drop)
        }
        _ => panic!("add an arm for {method}"),
    };
    assert_fails(answer, Code::NotFound, "SESSION_NOT_FOUND");
    assert_eq!(get(owner, id).await.unwrap(), session);
}

#[tokio::test]
async fn lifetimes_are_clamped_and_a_request_id_makes_one_session() {
    let rig = Rig::new().await;
    let client = rig.ready().await;
    let [idle_timeout, max_lifetime] = [0, 1 << 30].map(|seconds| Some(Duration::from_secs(seconds).into()));
    let request = CreateSessionRequest { idle_timeout, max_lifetime, request_id: "once".into(), ..Default::default() };
    let session = create(&client, request.clone()).await.unwrap();
    assert_eq!([session.idle_timeout, session.max_lifetime].map(|it| it.unwrap().seconds), [1, 24 * 3600]);
    assert_eq!(create(&client, request.clone()).await.unwrap(), session);
    let different = create(&client, CreateSessionRequest { idle_timeout: None, ..request }).await.unwrap_err();
    assert_eq!(coilpen_proto::status::reason_of(&different).unwrap(), "REQUEST_ID_REUSED");
    assert_eq!(rig.executor.with(|state| state.sandboxes.len()), 1);
}

#[tokio::test]
async fn pages_hold_each_session_once_and_none_that_could_not_be_made() {
    let rig = Rig::new().await;
    let (client, mut made) = (rig.ready().await, Vec::new());
    rig.executor.with(|state| state.refusals.push_back(with_reason(Code::ResourceExhausted, "OVERLOADED", "no room")));
    assert_fails(create(&client, in_thread("t")).await, Code::ResourceExhausted, "OVERLOADED");
    for _ in 0..3 {
        made.insert(0, create(&client, in_thread("t")).await.unwrap());
    }
    let first = list(&client, ListSessionsRequest { page_size: 2, ..Default::default() }).await.unwrap();
    let second = ListSessionsRequest { page_size: 2, page_token: first.next_page_token, context: None };
    let second = list(&client, second).await.unwrap();
    assert_eq!(([first.sessions, second.sessions].concat(), &*second.next_page_token), (made, ""));
}

#[tokio::test]
async fn bad_requests_are_refused_and_start_nothing() {
    let rig = Rig::new().await;
    let client = rig.ready().await;
    let id = create(&client, in_thread("t")).await.unwrap().id;
    assert_fails(run(&client, cell("")).await, Code::InvalidArgument, "FIELD_MISSING");
    assert_fails(run(&client, cell("no\0such")).await, Code::NotFound, "SESSION_NOT_FOUND");
    let instant = RunCellRequest { deadline: Some(Duration::ZERO.into()), ..cell(&id) };
    assert_fails(run(&client, instant).await, Code::InvalidArgument, "INVALID_DEADLINE");
    assert_eq!(rig.starts(), 0);
    assert_fails(wait(&client, &id, &client.run().await.id, 0).await, Code::NotFound, "EXECUTION_NOT_FOUND");
}

#[tokio::test]
async fn any_gateway_returns_late_cells_oldest_first_and_a_named_wait_can_be_repeated() {
    let rig = Rig::new().await;
    let (client, another) = (rig.ready().await, rig.ready().await);
    let id = create(&client, in_thread("t")).await.unwrap().id;
    rig.script([started()]);
    let cells = [run(&client, cell(&id)).await.unwrap(), run(&client, cell(&id)).await.unwrap()];
    rig.executor.until(|state| state.starts.len() == 2).await;
    for (cell, left) in cells.iter().zip([1, 0]) {
        rig.executor.with(|state| state.emit(&cell.id, [stdout("one "), stdout("two"), returned("")]));
        let waited = wait(&another, &id, "", 0).await.unwrap();
        let execution = waited.execution.unwrap();
        assert_eq!((&execution.id, &*execution.stdout, waited.late_cells), (&cell.id, "one two", left));
    }
    for _ in 0..2 {
        assert_eq!(wait(&client, &id, &cells[0].id, 2).await.unwrap().execution.unwrap().stdout, "two");
    }
    assert_eq!(wait(&client, &id, "", 0).await.unwrap().execution, None);
}

#[tokio::test]
async fn nothing_is_assumed_of_an_executor_that_does_not_answer() {
    let rig = Rig::new().await;
    let client = rig.ready().await;
    let id = create(&client, in_thread("t")).await.unwrap().id;
    rig.executor.with(|state| state.unreachable = true);
    let session = get(&client, &id).await.unwrap();
    assert_eq!((session.state(), session.resources), (SessionState::Unknown, None));
    assert_eq!(delete(&client, &id).await.unwrap_err().code(), Code::Unavailable);

    rig.executor.with(|state| state.unreachable = false);
    assert_eq!(get(&client, &id).await.unwrap().state(), SessionState::Idle);
    delete(&client, &id).await.unwrap();
    assert!(rig.executor.with(|state| state.sandboxes.is_empty()));
}
