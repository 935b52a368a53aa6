//! No output is lost to the end of a wait or of a connection.

use tonic::transport::Endpoint;

use super::*;
use crate::harness::{Relay, eventually};

on_both_tiers!(a_wait_reports_resources_and_runs_nothing);

#[tokio::test]
async fn waits_return_what_came_late_and_nothing_twice() {
    let (notebook, gate) = (NAMESPACES.open().await, Gate::new());
    // The wait ends in the midst of a character.
    let code = format!("import os\nos.write(1, b'early \\xc3')\n{}\nos.write(1, b'\\xa9 late')\n42", gate.wait());
    let first = notebook.send(RunCellRequest { wait: seconds(0.05), ..cell(&code) }).await;
    let mut heard = first.stdout.clone();
    while heard.is_empty() {
        let waited = notebook.wait(Some(Duration::from_millis(50))).await;
        assert_eq!((waited.session.unwrap().state(), waited.late_cells), (SessionState::Busy, 1));
        heard += &waited.execution.unwrap().stdout;
    }
    gate.open(&NAMESPACES.home).await;
    let waited = notebook.wait(None).await;
    let rest = waited.execution.unwrap();
    assert_eq!((rest.status(), rest.displays.len(), waited.late_cells), (Status::Succeeded, 1, 0));
    assert_eq!(heard + &rest.stdout, "early é late");
    assert_eq!(notebook.wait(None).await.execution, None);
    assert_eq!(notebook.client.get(&first.id).await.stdout, "early é late");
}

#[tokio::test]
async fn a_caller_that_gave_up_on_its_call_gets_everything_from_a_wait() {
    let (notebook, gate) = (NAMESPACES.open().await, Gate::new());
    let code = format!("print('early')\n{}\nprint('late')", gate.wait());
    tokio::select! {
        execution = notebook.run(&code) => panic!("{execution:#?}"),
        () = async { gate.reached(&NAMESPACES.home).await; notebook.get().await.unwrap(); } => {}
    }
    let look = async || notebook.wait(Some(Duration::ZERO)).await.execution;
    let early = eventually("the server has seen the caller go", look).await;
    gate.open(&NAMESPACES.home).await;
    assert_eq!(early.stdout + &notebook.wait(None).await.execution.unwrap().stdout, "early\nlate\n");
}

#[tokio::test]
async fn a_caller_that_left_its_stream_gets_everything_from_a_wait() {
    let (notebook, gate) = (NAMESPACES.open().await, Gate::new());
    drop(notebook.begin(cell(&format!("print('early')\n{}\nprint('late')", gate.wait()))).await);
    let look = async || notebook.wait(Some(Duration::ZERO)).await.execution;
    let early = eventually("the server has seen the caller go", look).await;
    gate.open(&NAMESPACES.home).await;
    assert_eq!(early.stdout + &notebook.wait(None).await.execution.unwrap().stdout, "early\nlate\n");
}

#[tokio::test]
async fn a_client_that_is_cut_off_reconnects_and_receives_every_byte_once() {
    let (notebook, gate, relay) = (NAMESPACES.open().await, Gate::new(), Relay::to(&NAMESPACES.server.address).await);
    let channel = Endpoint::from_shared(format!("http://{}", relay.address)).unwrap().connect_lazy();
    let distant = Notebook { client: Client::new(channel, &NAMESPACES.home.token()), ..notebook.clone() };
    let code = format!("for n in range(20_000): print(n)\n{}\nfor n in range(20_000, 200_000): print(n)", gate.wait());
    let before = distant.begin(cell(&code)).await;
    relay.cut().await;
    gate.open(&NAMESPACES.home).await;

    let mut after = notebook.client.watch(&before.id(), Some(before.seen.last().unwrap().sequence)).await;
    assert_eq!(after.finish().await.status(), Status::Succeeded);
    let expected: String = (0..200_000).map(|number| format!("{number}\n")).collect();
    assert!([before.stdout(), after.stdout()].concat() == expected.as_bytes());
}

async fn a_wait_reports_resources_and_runs_nothing(site: &Site) {
    let notebook = site.open_small().await;
    notebook.printed("held = b'x' * (64 << 20)").await;
    let waited = notebook.wait(None).await;
    let resources = waited.resources.unwrap();
    assert_eq!((&*waited.jupyter_api, waited.session.unwrap().state()), ("reachable", SessionState::Idle));
    assert_eq!((resources.memory_limit_bytes, resources.processes), (Some(200 << 20), Some(1)));
    assert!((60 << 20..100 << 20).contains(&resources.memory_bytes()), "{resources:?}");
    assert!(resources.sample_time.is_some() && resources.age.is_some());

    assert_eq!(about(&notebook.run("pass").await).execution_count, 2);
    notebook.run("import os\nos._exit(0)").await;
    let waited = notebook.wait(None).await;
    assert_eq!((&*waited.jupyter_api, waited.session.unwrap().state()), ("unreachable", SessionState::NoSandbox));
    assert!(waited.resources.unwrap().memory_bytes() > 0, "the last sample stands");
}
