//! Sessions on a server that judges output, that stops, or whose services are killed one by one.

use nix::sys::signal::Signal;
use serde_json::json;

use super::*;
use crate::harness::{
    assert_failed,
    chat_endpoint::{ChatEndpoint, Reply},
    eventually, is_alive,
};

#[tokio::test]
async fn the_judge_sees_displays_and_a_wait_returns_what_it_had_held() {
    let (home, endpoint, gate) = (Home::new(), ChatEndpoint::start().await, Gate::new());
    let flags = ["--judge-url", &endpoint.url, "--judge-model", "small", "--judge-output"];
    let (_server, client) = Server::small(&home, &flags).await;
    let notebook = client.open().await;
    let mut heard = notebook.queue(&format!("print('early')\ndisplay(1)\n{}\nprint('late')", gate.wait())).await.stdout;
    gate.reached(&home).await;
    heard += &notebook.wait(Some(Duration::from_millis(300))).await.execution.unwrap().stdout;
    assert_eq!(heard, "");
    gate.open(&home).await;
    assert_eq!(notebook.wait(None).await.execution.unwrap().stdout, "early\nlate\n");

    endpoint.on_output.send_replace(Reply::Says(json!({"allowed": false, "reason_code": "other"}).to_string()));
    let withheld = notebook.run("word = 'trea' + 'sure'\nglobals()[word] = 1\ndisplay(word)").await;
    assert!(withheld.output_withheld && !format!("{withheld:?}").contains("treasure"), "{withheld:#?}");
    assert!(endpoint.questions().last().unwrap().data()["output"].to_string().contains("treasure"));
}

#[tokio::test]
async fn a_drain_finishes_a_cell_and_the_session_goes_on_after_it_with_its_files() {
    let (home, gate, (leave_stray, name)) = (Home::new(), Gate::new(), stray());
    let (mut server, client) = Server::small(&home, &["--drain-timeout", "5m"]).await;
    let (idle, busy) = (client.open().await, client.open().await);
    idle.printed(&format!("{leave_stray}\nkept = open('note', 'w').write('still here')")).await;
    let mut running = busy.begin(cell(&format!("print('before')\n{}\nprint('after')", gate.wait()))).await;
    let everyone = server.process.descendants();
    server.process.signal(Signal::SIGTERM);
    eventually("health says so", async || (!server.is_serving().await).then_some(())).await;
    gate.open(&home).await;
    assert_eq!(running.finish().await.stdout, "before\nafter\n");
    assert_eq!(server.process.finish().await.code, Some(0));
    until("all are dead", || !is_running(&name) && !everyone.iter().any(|(pid, _)| is_alive(*pid))).await;

    let (_server, client) = Server::small(&home, &[]).await;
    let notebook = Notebook { client, ..idle };
    assert_eq!(notebook.wait(None).await.resources, None);
    assert_eq!(notebook.restart("").await.restart_status, "not_restarted");
    assert_replaced(&notebook, "executor has been restarted").await;
    assert_eq!(notebook.printed("!cat note").await, "still here");
}

#[tokio::test]
async fn a_session_outlives_its_gateway_and_its_variables_die_with_its_executor() {
    let (home, gate) = (Home::new(), Gate::new());
    let start = |arguments: &[&str]| Server::start(&mut home.coilpen(arguments));
    let (policy, builder) = (start(&["policy"]), start(&["env-manager", "--data-dir", "env-manager"]));
    let as_executor = ["executor", "--data-dir", "executor", "--env-manager-url", &builder.address];
    let executor = start(&as_executor);
    let address = executor.address.clone();
    let as_gateway =
        ["gateway", "--policy-url", &policy.address, "--executor-url", &address, "--env-manager-url", &builder.address];
    let gateway = start(&as_gateway);
    let notebook = gateway.client(&home).await.open().await;
    let heard = notebook.queue(&format!("kept = 7\nprint('before')\n{}\nprint('after')", gate.wait())).await.stdout;
    gate.reached(&home).await;
    drop(gateway);
    gate.open(&home).await;

    let gateway = start(&as_gateway);
    let notebook = Notebook { client: gateway.client(&home).await, ..notebook };
    assert_eq!(heard + &notebook.wait(None).await.execution.unwrap().stdout, "before\nafter\n");
    assert_eq!(notebook.printed("print(kept)").await, "7");

    let mut running = notebook.begin(cell(STAY)).await;
    drop(executor);
    assert_eq!(notebook.get().await.unwrap().state(), SessionState::Unknown);
    let _executor = start(&[&as_executor[..], &["--listen", &address]].concat());
    let lost = running.finish().await;
    assert_failed(&lost, Status::InternalError, Cause::ExecutorLost);
    assert_eq!((&*about(&lost).execution_status, about(&lost).variables_lost), ("unknown", true));
    gateway.client(&home).await;
    assert_replaced(&notebook, "executor has been restarted").await;
}
