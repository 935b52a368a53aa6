use std::time::Duration;

use coilpen_proto::{
    Link,
    status::{internal_reason::DRAINING, with_reason},
    v1::*,
};
use tokio::net::UnixListener;
use tokio_stream::wrappers::UnixListenerStream;
use tonic::{
    Code,
    transport::{Endpoint, Server},
};

use crate::{executor::*, rig::*};

pub const LOST: (Status, Stage, Outcome, Cause) =
    (Status::InternalError, Stage::Collect, Outcome::Unknown, Cause::ExecutorLost);
const NOT_TAKEN: (Status, Stage, Outcome, Cause) =
    (Status::InternalError, Stage::Dispatch, Outcome::NotStarted, Cause::Infrastructure);

fn draining() -> tonic::Status {
    with_reason(Code::Unavailable, DRAINING, "stopping")
}

#[tokio::test]
async fn code_sent_to_a_past_boot_runs_once_on_the_new_one() {
    for has_siblings in [false, true] {
        let mut rig = Rig::new().await;
        rig.config.probe_interval = NEVER;
        let client = rig.ready().await;
        rig.executor.with(|state| {
            state.has_siblings = has_siblings;
            state.reboot();
        });
        assert_eq!((client.run().await.status(), rig.starts()), (Status::Succeeded, 1));
        rig.executor.until(|state| state.warmed_boots == [0, 1]).await;
    }
}

#[tokio::test]
async fn a_start_whose_reply_is_lost_runs_once() {
    let rig = Rig::new().await;
    rig.executor.with(|state| state.lost_replies = 2);
    assert_eq!((rig.ready().await.run().await.status(), rig.starts()), (Status::Succeeded, 1));
}

#[tokio::test]
async fn code_that_may_have_started_is_not_sent_to_the_next_boot() {
    let rig = Rig::new().await;
    rig.executor.with(|state| state.lost_replies = usize::MAX);
    let client = rig.ready().await;
    let id = client.begin(0).await;
    rig.executor.until(|state| state.starts.len() == 1).await;
    rig.executor.with(State::reboot);
    assert_eq!((failure_of(&client.outcome(&id).await), rig.starts()), (LOST, 1));
}

#[tokio::test]
async fn a_start_that_never_arrived_is_forestalled() {
    let mut rig = Rig::new().await;
    rig.config.dispatch_grace = Duration::ZERO;
    rig.executor.with(|state| state.refusals.push_back(tonic::Status::unavailable("lost on the way")));
    let (status, _, outcome, _) = failure_of(&rig.ready().await.run().await);
    assert_eq!((status, outcome, rig.starts()), (Status::InternalError, Outcome::NotStarted, 0));
}

#[tokio::test]
async fn the_executors_refusal_is_reported_as_not_started() {
    let rig = Rig::new().await;
    rig.executor.with(|state| state.refusals.push_back(tonic::Status::invalid_argument("no such work")));
    let execution = rig.ready().await.run().await;
    assert_eq!(failure_of(&execution), NOT_TAKEN);
    assert!(execution.error.unwrap().message.ends_with("no such work"));
}

#[tokio::test]
async fn a_draining_executor_is_waited_for_and_the_wait_can_be_cancelled() {
    let rig = Rig::new().await;
    let client = rig.ready().await;
    rig.executor.with(|state| state.refusals.extend([draining(), draining()]));
    assert_eq!(client.run().await.status(), Status::Succeeded);

    rig.executor.with(|state| state.refusals.extend(vec![draining(); 1000]));
    let (status, _, outcome, _) = failure_of(&client.cancel(&client.begin(0).await).await.unwrap());
    assert_eq!((status, outcome, rig.starts()), (Status::Cancelled, Outcome::NotStarted, 1));
}

#[tokio::test]
async fn a_refused_connection_proves_that_the_code_did_not_start() {
    let mut rig = Rig::new().await;
    (rig.config.probe_interval, rig.config.dispatch_grace) = (NEVER, Duration::ZERO);
    let folder = tempfile::tempdir().unwrap();
    let socket = folder.path().join("executor.sock");
    let listener = UnixListenerStream::new(UnixListener::bind(&socket).unwrap());
    let channel = Endpoint::from_shared(format!("unix://{}", socket.display())).unwrap().connect_lazy();
    let (stop, stopped) = tokio::sync::oneshot::channel::<()>();
    let server = Server::builder().add_routes(rig.executor.routes());
    let server = tokio::spawn(server.serve_with_incoming_shutdown(listener, async {
        let _ = stopped.await;
    }));
    let client = rig.start_with(Link::remote(channel)).await;
    let id = client.run().await.id;
    rig.executor.until(|state| state.logs[&id].acks.contains(&2)).await;

    drop(stop);
    soon(server).await.unwrap().unwrap();
    assert_eq!(failure_of(&client.run().await), NOT_TAKEN);
}

#[tokio::test]
async fn an_executor_that_dies_leaves_an_unknown_outcome_and_the_output_so_far() {
    let rig = Rig::new().await;
    rig.script([started(), stdout("half")]);
    let client = rig.ready().await;
    let id = client.begin(2).await;
    rig.executor.with(State::reboot);
    let execution = client.outcome(&id).await;
    assert_eq!((failure_of(&execution), &*execution.stdout, rig.starts()), (LOST, "half", 1));
}

#[tokio::test]
async fn an_unreachable_executor_is_never_guessed_about() {
    let rig = Rig::new().await;
    rig.script([started(), stdout("one ")]);
    let client = rig.ready().await;
    let id = client.begin(2).await;
    rig.executor.with(|state| {
        state.unreachable = true;
        state.emit(&id, [stdout("two"), returned("3")]);
    });
    eventually(async || !client.is_serving("").await).await;
    assert_eq!(client.get(&id).await.unwrap().status(), Status::Running);

    rig.executor.with(|state| state.unreachable = false);
    let execution = client.outcome(&id).await;
    assert_eq!([execution.stdout, execution.result_json], ["one two", "3"]);
    eventually(async || client.is_serving("").await).await;
}

#[tokio::test]
async fn a_cancellation_that_cannot_be_delivered_is_kept_until_it_can() {
    let rig = Rig::new().await;
    rig.script([started()]);
    let client = rig.ready().await;
    let id = client.begin(1).await;
    rig.executor.with(|state| state.unreachable = true);
    assert_fails(client.cancel(&id).await, Code::Unavailable, "PEER_UNAVAILABLE");
    rig.executor.with(|state| state.unreachable = false);
    assert_eq!(client.outcome(&id).await.status(), Status::Cancelled);
}

#[tokio::test]
async fn events_that_neither_side_has_end_the_execution_as_unknown() {
    let rig = Rig::new().await;
    rig.script([started()]);
    let client = rig.ready().await;
    let id = client.begin(1).await;
    rig.executor.with(|state| state.logs.get_mut(&id).unwrap().acks.push(9));
    let lost = (Status::InternalError, Stage::Collect, Outcome::Unknown, Cause::Infrastructure);
    assert_eq!(failure_of(&client.outcome(&id).await), lost);
}

#[tokio::test]
async fn nothing_runs_without_a_verdict_but_a_repeat_is_still_answered() {
    let mut rig = Rig::new().await;
    rig.config.peer_patience = Duration::ZERO;
    let client = rig.ready().await;
    let first = client.execute(keyed("first")).await.unwrap();
    for fault in [tonic::Status::unavailable("down"), tonic::Status::internal("broken")] {
        rig.policy.0.send_modify(|verdict| *verdict = Err(fault));
        assert_fails(client.execute(keyed("second")).await, Code::Unavailable, "PEER_UNAVAILABLE");
        assert_eq!(client.execute(keyed("first")).await.unwrap(), first);
    }
    eventually(async || !client.is_serving("").await).await;
    assert_eq!(rig.starts(), 1);
}

#[tokio::test]
async fn nothing_runs_without_a_record() {
    let rig = Rig::new().await;
    let client = rig.ready().await;
    client.run().await;
    rig.store.close().await;
    assert_fails(client.execute(code("pass")).await, Code::Unavailable, "STORE_UNAVAILABLE");
    assert_eq!(rig.starts(), 1);
}
