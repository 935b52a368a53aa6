//! What protects a connection: TLS, the secret between services, and the rule against plaintext beyond loopback.

mod authority;
mod plaintext;
mod secret;
mod tls;

use std::process::Command;

use crate::harness::{Finished, Home, Process, Server, until};

const INNER_SERVICES: [&str; 3] = ["policy", "env-manager", "executor"];

/// A URL for the server's port, from a scheme and a host.
fn url(start: &str, server: &Server) -> String {
    format!("{start}:{}", port(server))
}

fn port(server: &Server) -> u16 {
    server.address.rsplit_once(':').unwrap().1.parse().unwrap()
}

/// `coilpen run` on a server, with code that prints 42.
fn run_command(home: &Home, url: &str, flags: &[&str]) -> Command {
    let mut command = home.coilpen(&["run", "-c", "result = 6 * 7", "--server", url]);
    command.env("COILPEN_TOKEN", home.token()).args(flags);
    command
}

async fn run(home: &Home, url: &str, flags: &[&str]) -> Finished {
    Process::run(&mut run_command(home, url, flags)).await
}

/// Runs a service that is expected not to start.
async fn failed_start(command: &mut Command) -> Finished {
    let mut process = Process::start(command.env("COILPEN_LISTEN", "127.0.0.1:0"));
    until("the service exits", || {
        assert!(!process.stderr().contains("listening"), "it started");
        process.exit_status().is_some()
    })
    .await;
    process.finish().await
}

async fn until_logged(server: &Server, text: &str) {
    until(&format!("the log says {text:?}"), || server.process.stderr().contains(text)).await;
}

/// Starts the four services from `command`, and returns the gateway and then the inner ones.
fn start_apart(scheme: &str, command: impl Fn(&str) -> Command) -> (Server, [Server; 3]) {
    let url = |server: &Server| format!("{scheme}://{}", server.address);
    let policy = Server::start(&mut command("policy"));
    let env_manager = Server::start(&mut command("env-manager"));
    let executor = Server::start(command("executor").args(["--env-manager-url", &url(&env_manager)]));
    let mut gateway = command("gateway");
    gateway.args(["--policy-url", &url(&policy), "--executor-url", &url(&executor)]);
    (Server::start(gateway.args(["--env-manager-url", &url(&env_manager)])), [policy, env_manager, executor])
}
