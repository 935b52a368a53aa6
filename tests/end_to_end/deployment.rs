//! Other ways to stand Coilpen up: as separate services, as a plain user, and on the oldest Python.

use std::{env, fs, os::unix::fs::MetadataExt, process::Command};

use coilpen_proto::v1::{Cause, Outcome, Status};
use nix::{sys::signal::Signal, unistd::geteuid};
use serde_json::json;

use crate::{
    containment::assert_confined,
    harness::{Client, Home, Server, assert_failed, in_thread, plain_user, result_of},
};

/// The four services, each with a data folder of its own.
struct Cluster {
    gateway: Server,
    policy: Server,
    executor: Server,
    env_manager: Server,
    home: Home,
}

impl Cluster {
    async fn start() -> (Self, Client) {
        let home = Home::new();
        let policy = Server::start(&mut home.coilpen(&["policy"]));
        let env_manager = Server::start(&mut home.coilpen(&["env-manager", "--data-dir", "env-manager"]));
        let executor = Server::start(&mut executor_command(&home, &env_manager));
        let gateway = Server::start(&mut gateway_command(&home, &policy, &executor, &env_manager));
        let client = gateway.client(&home).await;
        (Self { gateway, policy, executor, env_manager, home }, client)
    }
}

/// It is not given the shared builds, so it has to fetch.
fn executor_command(home: &Home, env_manager: &Server) -> Command {
    let mut command = home.coilpen(&["executor", "--data-dir", "executor", "--env-manager-url", &env_manager.address]);
    command.env_remove("COILPEN_BUILDS_DIR");
    command
}

fn gateway_command(home: &Home, policy: &Server, executor: &Server, env_manager: &Server) -> Command {
    let mut command = home.coilpen(&["gateway", "--policy-url", &policy.address, "--executor-url", &executor.address]);
    command.args(["--env-manager-url", &env_manager.address]);
    command
}

#[tokio::test]
async fn the_four_services_work_apart_over_tcp() {
    let (cluster, client) = Cluster::start().await;
    let execution = client.run("import six\nresult = six.PY3").await;
    assert_eq!(result_of(&execution), true);
    assert!(cluster.home.path().join("executor/builds").join(&execution.build_digest).is_dir());
    assert_eq!(client.run("(").await.status(), Status::PolicyDenied);
    assert_eq!(client.run("result = 'z' * 5_000_000").await.result_ref.unwrap().size_bytes, 5_000_002);

    for mut service in [cluster.gateway, cluster.policy, cluster.executor, cluster.env_manager] {
        assert!(service.is_serving().await);
        service.process.signal(Signal::SIGTERM);
        assert_eq!(service.process.finish().await.code, Some(0));
    }
}

#[tokio::test]
async fn a_new_gateway_collects_what_a_killed_one_started() {
    let (cluster, client) = Cluster::start().await;
    let id = client.start_gated("t").await.id();
    drop(cluster.gateway);
    cluster.home.open_gate();

    let gateway =
        Server::start(&mut gateway_command(&cluster.home, &cluster.policy, &cluster.executor, &cluster.env_manager));
    let execution = gateway.client(&cluster.home).await.watch(&id, None).await.finish().await;
    assert_eq!((result_of(&execution), execution.stdout.as_str()), (json!("through"), "before\nafter\n"));
}

#[tokio::test]
async fn a_gateway_goes_on_with_a_restarted_executor() {
    let (cluster, client) = Cluster::start().await;
    let mut running = client.start_gated("t").await;
    let address = cluster.executor.address.clone();
    drop(cluster.executor);

    let _executor = Server::start(executor_command(&cluster.home, &cluster.env_manager).args(["--listen", &address]));
    let lost = running.finish().await;
    assert_eq!(assert_failed(&lost, Status::InternalError, Cause::ExecutorLost).1.outcome(), Outcome::Unknown);
    assert_eq!(cluster.gateway.client(&cluster.home).await.open_gate("t").await, 1);
}

#[tokio::test]
async fn nothing_runs_unchecked_while_policy_is_down() {
    let (cluster, client) = Cluster::start().await;
    drop(cluster.policy);
    let answer = client.rpc().execute(in_thread("t", "open('ran', 'w')")).await;
    assert_eq!(answer.unwrap_err().code(), tonic::Code::Unavailable);
    assert!(cluster.home.find("ran").is_empty());
}

/// When the tests are not root's, every server is a plain user's already, and this is one more.
#[tokio::test]
async fn a_plain_user_gets_the_same_sandbox() {
    let home = Home::new();
    let server = Server::start(&mut plain_user::command(&home, &plain_user::binary(), &["serve"]));
    let client = server.client(&home).await;

    let execution = client.execute(in_thread("t", "import six\nopen('made', 'w').close()\nresult = six.PY3")).await;
    assert_eq!((result_of(&execution), execution.isolation_tier.as_str()), (json!(true), "namespaces"));
    assert!(execution.metrics.unwrap().skipped_limits.is_empty());
    assert_eq!(fs::metadata(&home.find("made")[0]).unwrap().uid(), fs::metadata(home.path()).unwrap().uid());
    assert_failed(&client.run("b'm' * (2 << 30)").await, Status::ResourceLimit, Cause::MemoryLimit);
}

#[tokio::test]
async fn a_sandbox_is_never_root_on_the_host() {
    let home = Home::new();
    let (_server, client) = Server::small(&home, &["--sandbox-uid", "61234"]).await;
    result_of(&client.execute(in_thread("t", "result = open('made', 'w').close()")).await);
    let expected = if geteuid().is_root() { 61234 } else { geteuid().as_raw() };
    assert_eq!(fs::metadata(&home.find("made")[0]).unwrap().uid(), expected);
}

#[tokio::test]
#[ignore = "needs a Python 3.9, named by COILPEN_TEST_OLDEST_PYTHON"]
async fn the_oldest_python_runs_pandas() {
    let python = env::var("COILPEN_TEST_OLDEST_PYTHON").expect("COILPEN_TEST_OLDEST_PYTHON must name a Python 3.9");
    let home = Home::new();
    let flags = ["--python", &python, "--default-requirements", "pandas", "--preload", "libraries"];
    let (server, client) = Server::small(&home, &flags).await;

    let code = "import sys\nresult = [sys.version_info[:2], pandas.DataFrame({'n': [1, 2]}).cumsum()]";
    assert_eq!(client.result(code).await, json!([[3, 9], [{"n": 1}, {"n": 3}]]));
    let raised = client.run("x = 1\nx.missing").await;
    assert!(assert_failed(&raised, Status::UserError, Cause::Exception).0.traceback.contains("x.missing"));
    let too_new = client.run("match 1:\n    case _: pass").await;
    assert_eq!((too_new.status(), too_new.block_reason_code.as_str()), (Status::PolicyDenied, "syntax_error"));
    assert_confined(&server, &home).await;
}
