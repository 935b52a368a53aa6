//! Following an execution while it runs: streaming, resuming, queueing and cancelling.

use coilpen_proto::v1::{Cause, Outcome, Status, execution_event::Event};

use crate::harness::{Home, Server, assert_failed, eventually, request, result_of, shared, unique};

#[tokio::test]
async fn output_arrives_while_the_code_runs_in_numbered_events() {
    let (client, thread) = (shared().await, unique());
    let mut events = client.start_gated(&thread).await;
    let id = events.id();
    let running =
        eventually("the output is stored", async || Some(client.get(&id).await).filter(|it| it.stdout == "before\n"))
            .await;
    assert_eq!(running.status(), Status::Running);

    client.open_gate(&thread).await;
    assert_eq!(result_of(&events.finish().await), "through");
    assert_eq!(events.stdout(), b"before\nafter\n");
    assert!(events.seen.iter().map(|event| event.sequence).eq(0..events.seen.len() as i64));
    assert!(matches!(
        (&events.seen[0].event, &events.seen[1].event),
        (Some(Event::Accepted(_)), Some(Event::Started(_)))
    ));
}

#[tokio::test]
async fn an_execution_outlives_its_call_and_its_stream_resumes() {
    let (client, thread) = (shared().await, unique());
    let dropped = client.start_gated(&thread).await;
    let (id, last) = (dropped.id(), dropped.seen.last().unwrap().sequence);
    drop(dropped);

    let mut resumed = client.watch(&id, Some(last)).await;
    assert_eq!(client.open_gate(&thread).await, 1);
    assert_eq!(result_of(&resumed.finish().await), "through");
    assert_eq!((resumed.seen[0].sequence, resumed.stdout()), (last + 1, b"after\n".to_vec()));
}

#[tokio::test]
async fn a_finished_execution_replays_from_any_number() {
    let client = shared().await;
    let mut live = client.stream(request("import sys\nprint('a')\nprint('b', file=sys.stderr)\nresult = 1")).await;
    live.finish().await;
    for skipped in 0..=live.seen.len() {
        let mut replay = client.watch(&live.id(), skipped.checked_sub(1).map(|last| last as i64)).await;
        while replay.advance().await {}
        assert_eq!(replay.seen, live.seen[skipped..]);
    }
}

#[tokio::test]
async fn cancelling_stops_the_code_and_keeps_its_output() {
    let client = shared().await;
    let mut events = client.start_gated(&unique()).await;
    let cancelled = client.cancel(&events.id()).await;
    let (_, failure) = assert_failed(&cancelled, Status::Cancelled, Cause::Cancelled);
    assert_eq!((failure.outcome(), cancelled.stdout.as_str()), (Outcome::Interrupted, "before\n"));
    assert_eq!(events.finish().await, cancelled);
}

#[tokio::test]
async fn cancelling_a_finished_execution_changes_nothing() {
    let client = shared().await;
    let execution = client.run("result = 1").await;
    assert_eq!(client.cancel(&execution.id).await, execution);
}

#[tokio::test]
async fn executions_past_the_limit_queue_and_can_be_cancelled_there() {
    let home = Home::new();
    let (_server, client) = Server::small(&home, &["--max-running", "1"]).await;
    let mut running = client.start_gated("first").await;
    let (mut withdrawn, mut patient) =
        (client.stream(request("print('ran')")).await, client.stream(request("result = 3")).await);
    withdrawn.advance().await;
    assert_eq!(client.get(&withdrawn.id()).await.status(), Status::Queued);

    let cancelled = client.cancel(&withdrawn.id()).await;
    assert_eq!(assert_failed(&cancelled, Status::Cancelled, Cause::Cancelled).1.outcome(), Outcome::NotStarted);
    home.open_gate();
    assert_eq!(result_of(&running.finish().await), "through");
    assert_eq!(result_of(&patient.finish().await), 3);
}
