//! What code cannot reach. Each target is something that the test itself set up.

use std::{fs, io::ErrorKind, net::TcpListener, os::unix::fs::PermissionsExt};

use coilpen_proto::v1::{Cause, ExecuteRequest, Status};
use serde_json::json;

use crate::harness::{Client, Home, Server, assert_failed, request, result_of, shared, shared_server};

/// Every check here, for the servers that other tests start in other ways.
pub async fn assert_confined(client: &Client, home: &Home) {
    assert_no_new_process(client).await;
    assert_no_network(client).await;
    assert_no_host_files(client, home).await;
}

async fn assert_no_new_process(client: &Client) {
    for start in
        ["os.fork()", "subprocess.run([sys.executable, '-V'])", "os.posix_spawn(sys.executable, ['python', '-V'], {})"]
    {
        let execution = client.run(&format!("import os, subprocess, sys\n{start}\nprint('started')")).await;
        assert_failed(&execution, Status::PolicyDenied, Cause::SandboxRefused);
        assert_eq!(execution.stdout, "", "{start}");
    }
}

async fn assert_no_network(client: &Client) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let port = listener.local_addr().unwrap().port();
    let code = format!(
        "
import socket
try:
    socket.create_connection(('127.0.0.1', {port}))
except OSError:
    result = 'refused'
"
    );
    assert_eq!(client.result(&code).await, "refused");
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

async fn assert_no_host_files(client: &Client, home: &Home) {
    // Open to every user, so that only the sandbox can be what hides it.
    let public = tempfile::NamedTempFile::new().unwrap();
    fs::set_permissions(&public, fs::Permissions::from_mode(0o666)).unwrap();
    let variables_json = json!({"paths": [public.path(), home.data_dir().join("admin.token")]}).to_string();
    let code = "import os\nresult = [os.path.exists(path) for path in paths]";
    assert_eq!(
        result_of(&client.execute(ExecuteRequest { variables_json, ..request(code) }).await),
        json!([false, false])
    );
}

#[tokio::test]
async fn a_run_starts_no_process() {
    assert_no_new_process(&shared().await).await;
}

#[tokio::test]
async fn a_run_cannot_reach_a_port_on_the_host() {
    assert_no_network(&shared().await).await;
}

#[tokio::test]
async fn a_run_cannot_see_the_hosts_files() {
    assert_no_host_files(&shared().await, &shared_server().1).await;
}

#[tokio::test]
async fn a_run_cannot_change_its_packages() {
    let code = "
import os, numpy
try:
    open(os.path.join(os.path.dirname(numpy.__file__), 'added_by_a_run'), 'w')
except OSError as error:
    result = error.strerror
";
    assert_eq!(shared().await.result(code).await, "Read-only file system");
}

#[tokio::test]
async fn a_run_sees_none_of_the_servers_variables() {
    let home = Home::new();
    let server = Server::start(home.coilpen(&["serve"]).env("WAREHOUSE_PASSWORD", "only-for-the-server"));
    let variables = server.client(&home).await.result("import os\nresult = dict(os.environ)").await.to_string();
    assert!(variables.contains("BOT_SCRATCH_PATH") && !variables.contains("only-for-the-server"), "{variables}");
}
