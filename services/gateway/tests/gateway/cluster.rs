use std::time::Duration;

use coilpen_proto::v1::*;

use crate::{executor::*, faults::LOST, rig::*};

/// An executor in another process, with the same name.
fn next_boot(has_siblings: bool) -> ScriptedExecutor {
    let executor = ScriptedExecutor::default();
    executor.with(|state| (state.boot, state.has_siblings) = (1, has_siblings));
    executor
}

#[tokio::test]
async fn interrupted_executions_are_settled_before_a_restarted_gateway_is_ready() {
    let rig = Rig::new().await;
    rig.script([started(), stdout("before")]);
    let id = rig.ready().await.begin(2).await;
    let foreign = rig.orphan("another", NEVER).await;

    let restarted = rig.start_with(next_boot(false).link()).await;
    soon(restarted.gateway.ready()).await.unwrap();
    let execution = restarted.get(&id).await.unwrap();
    assert_eq!((failure_of(&execution), &*execution.stdout), (LOST, "before"));
    assert_eq!(restarted.get(&foreign).await.unwrap().status(), Status::Queued);
}

#[tokio::test]
async fn an_execution_in_another_process_is_left_running_and_can_be_watched_and_cancelled() {
    let rig = Rig::new().await;
    rig.script([started()]);
    let owner = rig.ready().await;
    let (watched, cancelled) = (owner.begin(1).await, owner.begin(1).await);

    let neighbour = rig.start_with(next_boot(true).link()).await;
    soon(neighbour.gateway.ready()).await.unwrap();
    assert_eq!(neighbour.get(&watched).await.unwrap().status(), Status::Running);
    let events = neighbour.watch(&watched, Some(1)).await.unwrap();
    rig.executor.with(|state| state.emit(&watched, [stdout("late"), returned("1")]));
    assert_eq!(all(events).await.len(), 2);
    assert_eq!(neighbour.cancel(&cancelled).await.unwrap().status(), Status::Cancelled);
}

#[tokio::test(flavor = "multi_thread")]
async fn three_collectors_store_each_event_once() {
    let mut rig = Rig::new().await;
    rig.config.batch_window = Duration::ZERO;
    rig.script([started()]);
    let id = rig.ready().await.begin(1).await;
    let mut watchers = Vec::new();
    for _ in 0..2 {
        watchers.push(rig.ready().await.watch(&id, None).await.unwrap());
    }
    for n in 0..200 {
        rig.executor.with(|state| state.emit(&id, [stdout(format!("{n} "))]));
        tokio::time::sleep(Duration::from_micros(100)).await;
    }
    rig.executor.with(|state| state.emit(&id, [returned("1")]));

    for watcher in watchers {
        assert!(all(watcher).await.iter().map(|event| event.sequence).eq(0..203));
    }
    let execution = rig.ready().await.get(&id).await.unwrap();
    assert_eq!(execution.status(), Status::Succeeded);
    assert_eq!(execution.stdout, (0..200).map(|n| format!("{n} ")).collect::<String>());
}

#[tokio::test]
async fn the_sweep_collects_for_a_dead_gateway_and_forestalls_only_old_records() {
    let mut rig = Rig::new().await;
    (rig.config.sweep_interval, rig.config.dispatch_grace) = (OFTEN, NEVER);
    let client = rig.ready().await;
    let young = rig.orphan("local", Duration::from_secs(1)).await;
    let old = rig.orphan("local", 2 * NEVER).await;
    let running = rig.orphan("local", Duration::from_secs(1)).await;
    let log = Log { events: vec![started(), returned("5")], acks: vec![] };
    rig.executor.with(|state| state.logs.insert(running.clone(), log));

    eventually(async || client.get(&running).await.unwrap().result_json == "5").await;
    eventually(async || failure_of(&client.get(&old).await.unwrap()).2 == Outcome::NotStarted).await;
    assert_eq!(client.get(&young).await.unwrap().status(), Status::Queued);
    assert!(rig.executor.with(|state| !state.logs.contains_key(&young)));
}
