//! Stopping a server, politely and not.

use std::fs;

use coilpen_proto::v1::{Cause, ExecuteRequest, Outcome, Status};
use nix::sys::signal::{Signal, kill};
use tonic::Code;

use crate::harness::{
    GATED, Home, Server, assert_failed, assert_refused, eventually, in_thread, is_alive, request, result_of, until,
};

/// Sends a signal, and checks that the server takes every process beneath it along.
async fn stop(mut server: Server, signal: Signal) -> Option<i32> {
    let descendants = server.process.descendants();
    assert!(descendants.iter().any(|(_, name)| name == "coilpen-zygote"), "{descendants:?}");
    server.process.signal(signal);
    let code = server.process.finish().await.code;
    until("its descendants are gone", || !descendants.iter().any(|(pid, _)| is_alive(*pid))).await;
    code
}

#[tokio::test]
async fn after_kill_9_the_record_is_whole_and_an_interrupted_outcome_is_unknown() {
    let home = Home::new();
    let (server, client) = Server::small(&home, &[]).await;
    let (done, refused) = (client.run("print('kept')\nresult = 1").await, client.run("(").await);
    let gated = ExecuteRequest { request_id: "once".into(), ..in_thread("t", GATED) };
    let mut events = client.stream(gated.clone()).await;
    events.advance().await;
    until("the code has started", || home.find("starts").iter().any(|file| fs::read(file).unwrap() == b"x")).await;
    let token = home.token();
    stop(server, Signal::SIGKILL).await;

    let (_server, client) = Server::small(&home, &[]).await;
    assert_eq!(home.token(), token);
    assert_eq!((client.get(&done.id).await, client.get(&refused.id).await), (done, refused));
    let id = events.id();
    let lost =
        eventually("the outcome is settled", async || Some(client.get(&id).await).filter(|it| it.end_time.is_some()))
            .await;
    assert_eq!(assert_failed(&lost, Status::InternalError, Cause::ExecutorLost).1.outcome(), Outcome::Unknown);
    assert_eq!(client.execute(gated).await, lost);
    assert_eq!(client.open_gate("t").await, 1);
}

#[tokio::test]
async fn a_zygote_that_dies_is_replaced_and_its_sandboxes_live_on() {
    let home = Home::new();
    let (server, client) = Server::small(&home, &[]).await;
    let mut running = client.start_gated("t").await;
    let zygotes = server.process.descendants_named("coilpen-zygote");
    assert!(!zygotes.is_empty());
    for &zygote in &zygotes {
        kill(zygote, Signal::SIGKILL).unwrap();
    }
    until("the zygotes are dead", || !zygotes.iter().copied().any(is_alive)).await;

    // More runs than the pool held, so that some must come from a new zygote.
    for number in 0..5 {
        assert_eq!(client.result(&format!("result = {number}")).await, number);
    }
    assert!(!server.process.descendants_named("coilpen-zygote").is_empty());
    home.open_gate();
    assert_eq!(result_of(&running.finish().await), "through");
}

#[tokio::test]
async fn a_pooled_sandbox_that_died_is_not_given_code() {
    let home = Home::new();
    let (server, client) = Server::small(&home, &["--pool-size", "3"]).await;
    until("the pool is full", || server.process.descendants_named("coilpen-sandbox").len() >= 3).await;
    let idle = server.process.descendants_named("coilpen-sandbox");
    for &sandbox in &idle {
        kill(sandbox, Signal::SIGKILL).unwrap();
    }
    until("the pool is dead", || !idle.iter().copied().any(is_alive)).await;
    assert_eq!(client.result("result = 'fresh'").await, "fresh");
}

#[tokio::test]
async fn an_idle_server_exits_cleanly_on_either_signal() {
    let home = Home::new();
    for signal in [Signal::SIGTERM, Signal::SIGINT] {
        let (server, _client) = Server::small(&home, &[]).await;
        assert_eq!(stop(server, signal).await, Some(0));
    }
}

#[tokio::test]
async fn a_draining_server_finishes_what_it_has_and_takes_no_more() {
    // Ctrl-C reaches the whole process group, so it shows that the sandboxes are not in it.
    for signal in
        [|server: &Server| server.process.signal(Signal::SIGTERM), |server: &Server| server.process.press_ctrl_c()]
    {
        let home = Home::new();
        let (mut server, client) = Server::small(&home, &["--drain-timeout", "5m"]).await;
        let mut running = client.start_gated("t").await;
        signal(&server);
        eventually("health says so", async || (!server.is_serving().await).then_some(())).await;
        assert_refused(client.rpc().execute(request("")).await, Code::Unavailable);

        home.open_gate();
        assert_eq!(result_of(&running.finish().await), "through");
        assert_eq!(server.process.finish().await.code, Some(0));
    }
}

#[tokio::test]
async fn what_outlasts_the_drain_is_stopped_and_recorded() {
    let home = Home::new();
    let (server, client) = Server::small(&home, &["--drain-timeout", "0"]).await;
    let mut running = client.start_gated("t").await;
    let (code, told) = tokio::join!(stop(server, Signal::SIGTERM), running.finish());
    assert_eq!(code, Some(0));
    assert_eq!((told.failure.as_ref().unwrap().outcome(), told.stdout.as_str()), (Outcome::Interrupted, "before\n"));

    let (_server, client) = Server::small(&home, &[]).await;
    assert_eq!(client.get(&told.id).await, told);
}
