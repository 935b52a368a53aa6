use std::{pin::pin, time::Duration};

use coilpen_proto::{
    status::{internal_reason::BUILD_FAILED, with_reason},
    v1::*,
};
use futures_util::{FutureExt, TryStreamExt};
use tonic::Code;
use tonic_types::StatusExt;

use crate::{executor::*, rig::*};

#[tokio::test]
async fn a_call_that_comes_during_the_build_waits_for_it() {
    let mut rig = Rig::new().await;
    rig.config.peer_patience = Duration::ZERO;
    rig.builds.0.send_replace(None);
    let client = rig.start_with(rig.executor.link()).await;
    // This puts the token in the cache, so that one poll takes the next call as far as it can go.
    client.list(Default::default()).await.unwrap();
    let mut call = pin!(client.run());
    assert!(call.as_mut().now_or_never().is_none());
    assert!(!client.is_serving("").await && !client.is_serving("coilpen.v1.ExecutionService").await);

    rig.builds.0.send_replace(Some(Ok(())));
    assert_eq!(call.await.status(), Status::Succeeded);
    assert!(client.is_serving("").await);
    assert_eq!(rig.executor.with(|state| state.warmed_boots.clone()), [0]);
}

#[tokio::test]
async fn without_prewarm_nothing_is_warmed() {
    let mut rig = Rig::new().await;
    rig.config.prewarm = false;
    rig.ready().await.run().await;
    assert!(rig.executor.with(|state| state.warmed_boots.is_empty()));
}

#[tokio::test]
async fn a_failed_build_is_reported_and_retried() {
    let rig = Rig::new().await;
    rig.builds.0.send_replace(Some(Err(with_reason(Code::Internal, BUILD_FAILED, "no wheel for pandas"))));
    let client = rig.start_with(rig.executor.link()).await;
    assert!(soon(client.gateway.ready()).await.unwrap_err().to_string().ends_with("no wheel for pandas"));
    let status = assert_fails(client.execute(code("")).await, Code::Unavailable, "ENVIRONMENT_UNAVAILABLE");
    assert!(status.message().ends_with("no wheel for pandas") && status.get_details_retry_info().is_some());

    rig.builds.0.send_replace(Some(Ok(())));
    eventually(async || client.is_serving("").await).await;
    assert_eq!(client.run().await.status(), Status::Succeeded);
}

#[tokio::test]
async fn peers_may_start_after_the_gateway() {
    let mut rig = Rig::new().await;
    rig.config.peer_patience = Duration::ZERO;
    rig.builds.0.send_replace(Some(Err(tonic::Status::unavailable("not yet"))));
    rig.executor.with(|state| state.unreachable = true);
    let client = rig.start_with(rig.executor.link()).await;
    let missing = async || assert_fails(client.execute(code("")).await, Code::Unavailable, "PEER_UNAVAILABLE");

    assert!(missing().await.message().contains("env-manager"));
    rig.builds.0.send_replace(Some(Ok(())));
    eventually(async || missing().await.message().contains("executor")).await;
    rig.executor.with(|state| state.unreachable = false);
    soon(client.gateway.ready()).await.unwrap();
    assert_eq!(client.run().await.status(), Status::Succeeded);
}

#[tokio::test]
async fn a_drain_refuses_new_work_and_waits_for_what_is_in_hand() {
    let rig = Rig::new().await;
    rig.script([started()]);
    let client = rig.ready().await;
    let id = client.begin(1).await;
    let mut drain = pin!(client.gateway.drain(NEVER));
    assert!(drain.as_mut().now_or_never().is_none());

    assert!(!client.is_serving("").await);
    let refused = assert_fails(client.execute(code("")).await, Code::Unavailable, "DRAINING");
    assert!(refused.get_details_retry_info().is_some());
    rig.executor.with(|state| state.emit(&id, [returned("7")]));
    soon(drain).await;
    assert_eq!(client.get(&id).await.unwrap().result_json, "7");
}

#[tokio::test]
async fn a_drain_cancels_its_own_executions_after_the_grace_and_no_others() {
    let rig = Rig::new().await;
    rig.script([started()]);
    let (leaving, staying) = (rig.ready().await, rig.ready().await);
    let (own, other) = (leaving.begin(1).await, staying.begin(1).await);
    let watcher = leaving.watch(&other, None).await.unwrap();

    soon(leaving.gateway.drain(Duration::ZERO)).await;
    assert_eq!(staying.get(&own).await.unwrap().status(), Status::Cancelled);
    assert_fails(soon(watcher.try_collect::<Vec<_>>()).await, Code::Unavailable, "DRAINING");
    rig.executor.with(|state| state.emit(&other, [returned("1")]));
    assert_eq!(staying.outcome(&other).await.status(), Status::Succeeded);
}

#[tokio::test]
async fn a_drain_during_the_build_releases_those_waiting() {
    let rig = Rig::new().await;
    rig.builds.0.send_replace(None);
    let client = rig.start_with(rig.executor.link()).await;
    let (call, ready, ()) = tokio::join!(client.execute(code("")), client.gateway.ready(), client.gateway.drain(NEVER));
    assert_fails(call, Code::Unavailable, "DRAINING");
    assert!(ready.is_err());
}
