//! Plaintext beyond loopback takes an explicit setting.
//!
//! As a destination, 0.0.0.0 is not a loopback address, yet Linux connects to it over loopback.

use std::process::Command;

use super::{
    INNER_SERVICES,
    authority::{Authority, SERVE_TLS},
    failed_start, port, run, url,
};
use crate::harness::{Home, Server};

/// A service whose peers are all at `peer`, so that it calls nothing that the test did not start.
fn service(home: &Home, name: &str, peer: &str) -> Command {
    let mut command = home.coilpen(&[name]);
    command.envs(["COILPEN_POLICY_URL", "COILPEN_EXECUTOR_URL", "COILPEN_ENV_MANAGER_URL"].map(|name| (name, peer)));
    command
}

#[tokio::test]
async fn no_service_listens_beyond_loopback_without_tls_or_the_setting() {
    let home = Home::new();
    let authority = Authority::install(&home);
    let peer = Server::start(&mut home.coilpen(&["policy"]));
    for name in INNER_SERVICES.into_iter().chain(["gateway", "serve"]) {
        let everywhere = |flags: &[&str]| {
            let mut command = service(&home, name, &peer.address);
            command.args(["--listen", "0.0.0.0:0"]).args(flags);
            command
        };
        let refused = failed_start(&mut everywhere(&[])).await;
        refused.assert_complains(1, "--tls-cert-file and --tls-key-file, or pass --allow-plaintext");

        assert!(authority.handshake(&Server::start(&mut everywhere(&SERVE_TLS)), &["h2"]).await.is_ok());
        let allowed = Server::start(&mut everywhere(&["--allow-plaintext"]));
        assert!(allowed.address.starts_with("0.0.0.0:") && allowed.process.stderr().contains("it has no TLS"));
    }
}

#[tokio::test]
async fn the_setting_comes_from_any_source_and_can_be_turned_off_again() {
    let home = Home::new();
    let policy = || home.coilpen(&["policy", "--listen", "0.0.0.0:0"]);
    let mut server = Server::start(policy().env("COILPEN_ALLOW_PLAINTEXT", "1"));
    server.address = format!("127.0.0.1:{}", port(&server));
    assert!(server.is_serving().await);
    failed_start(policy().env("COILPEN_ALLOW_PLAINTEXT", "perhaps")).await.assert_complains(2, "has a bad value");

    home.write("coilpen.toml", "allow_plaintext = true");
    Server::start(&mut policy());
    failed_start(policy().env("COILPEN_ALLOW_PLAINTEXT", "false")).await.assert_complains(1, "beyond loopback");
    failed_start(policy().arg("--allow-plaintext=false")).await.assert_complains(1, "beyond loopback");
}

#[tokio::test]
async fn run_sends_no_token_in_clear_beyond_loopback_without_the_setting() {
    let home = Home::new();
    let (server, client) = Server::small(&home, &[]).await;
    let beyond = url("http://0.0.0.0", &server);
    run(&home, &beyond, &[]).await.assert_complains(125, "use an https:// URL, or pass --allow-plaintext");
    assert!(client.list(Default::default()).await.executions.is_empty());

    run(&home, &beyond, &["--allow-plaintext"]).await.assert(0, "42\n");
    run(&home, &url("http://localhost", &server), &[]).await.assert(0, "42\n");
}

#[tokio::test]
async fn no_service_sends_the_secret_in_clear_beyond_loopback_without_the_setting() {
    let home = Home::new();
    let peer = Server::start(&mut home.coilpen(&["policy"]));
    for name in ["gateway", "executor"] {
        let command = || service(&home, name, &url("http://0.0.0.0", &peer));
        failed_start(&mut command()).await.assert_complains(1, "the service secret would travel in clear");
        Server::start(command().arg("--allow-plaintext"));
    }
}
