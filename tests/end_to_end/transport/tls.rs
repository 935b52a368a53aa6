//! Serving TLS, and reaching it.

use std::{fs, io::ErrorKind, os::unix::fs::symlink};

use coilpen_proto::v1::execution_service_client::ExecutionServiceClient;
use nix::sys::signal::Signal;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};
use tonic::{Code, transport::Endpoint};
use tonic_health::pb::{HealthCheckRequest, health_check_response::ServingStatus, health_client::HealthClient};

use super::{
    authority::{Authority, Pair, SERVE_TLS, TRUST},
    failed_start, run, run_command, start_apart, until_logged, url,
};
use crate::harness::{Client, Home, Process, Server, assert_refused, eventually, request, result_of};

fn start(home: &Home, service: &str) -> Server {
    Server::start(home.coilpen(&[service]).args(SERVE_TLS))
}

#[tokio::test]
async fn run_reaches_a_server_only_through_an_authority_that_it_trusts() {
    let home = Home::new();
    let root = Authority::install(&home);
    let intermediate = root.intermediate();
    let Pair { cert, key } = intermediate.issue();
    Pair { cert: cert + &intermediate.pem(), key }.write(&home, "tls");
    let server = start(&home, "serve");
    let url = url("https://localhost", &server);

    run(&home, &url, &TRUST).await.assert(0, "42\n");
    home.write("other.pem", Authority::new().pem());
    let with_system_roots = async |roots: &str, flags: &[&str]| {
        Process::run(run_command(&home, &url, flags).env("SSL_CERT_FILE", roots).env_remove("SSL_CERT_DIR")).await
    };
    with_system_roots("tls/ca.pem", &[]).await.assert(0, "42\n");
    with_system_roots("other.pem", &[]).await.assert_complains(125, "pass --tls-ca-file");
    with_system_roots("tls/ca.pem", &["--tls-ca-file", "other.pem"]).await.assert_complains(125, "UnknownIssuer");
    run(&home, &url, &["--tls-ca-file", "tls/key.pem"]).await.assert_complains(125, "holds no certificate");

    let impostor = Client::new(root.channel(&server).await, "not-the-token");
    assert_refused(impostor.rpc().execute(request("")).await, Code::Unauthenticated);
}

#[tokio::test]
async fn run_says_what_is_wrong_with_a_certificate() {
    let home = Home::new();
    let authority = Authority::install(&home);
    for (pair, complaint) in [
        (authority.issue_with(|params| drop(params.subject_alt_names.remove(0))), "not valid for name \"localhost\""),
        (authority.issue_with(|params| params.not_after = rcgen::date_time_ymd(2001, 1, 1)), "expired"),
        (authority.own_pair(), "CA:FALSE"),
        (authority.namesake(&rcgen::PKCS_ECDSA_P256_SHA256).issue(), "pass --tls-ca-file"),
        (authority.namesake(&rcgen::PKCS_ED25519).issue(), "pass --tls-ca-file"),
    ] {
        pair.write(&home, "tls");
        let server = start(&home, "serve");
        run(&home, &url("https://localhost", &server), &TRUST).await.assert_complains(125, complaint);
    }
}

#[tokio::test]
async fn the_wrong_scheme_is_explained() {
    let home = Home::new();
    Authority::install(&home);
    let secure = start(&home, "serve");
    run(&home, &url("http://127.0.0.1", &secure), &[]).await.assert_complains(125, "begin the URL with https://");
    until_logged(&secure, "a caller did not use TLS").await;

    let plain = Server::start(&mut home.coilpen(&["policy"]));
    run(&home, &url("https://127.0.0.1", &plain), &TRUST).await.assert_complains(125, "seems to have no TLS");
}

#[tokio::test]
async fn h2_is_preferred_and_http_1_is_answered() {
    let home = Home::new();
    let authority = Authority::install(&home);
    let server = start(&home, "serve");
    let both = authority.handshake(&server, &["http/1.1", "h2"]).await.unwrap();
    assert_eq!(both.get_ref().1.alpn_protocol(), Some(&b"h2"[..]));
    assert!(authority.handshake(&server, &["smtp"]).await.is_err());

    let mut older = authority.handshake(&server, &["http/1.1"]).await.unwrap();
    older.write_all(b"GET / HTTP/1.1\r\nhost: localhost\r\n\r\n").await.unwrap();
    let mut version = [0; 8];
    older.read_exact(&mut version).await.unwrap();
    assert_eq!(&version, b"HTTP/1.1");
}

#[tokio::test]
async fn stalled_and_failed_handshakes_hold_up_nobody() {
    let home = Home::new();
    let authority = Authority::install(&home);
    let mut server = start(&home, "policy");
    let mut stalled = Vec::new();
    for _ in 0..100 {
        TcpStream::connect(&server.address).await.unwrap().write_all(b"not a handshake").await.unwrap();
        let mut connection = TcpStream::connect(&server.address).await.unwrap();
        connection.write_all(b"\x16\x03\x01").await.unwrap();
        stalled.push(connection);
    }

    HealthClient::new(authority.channel(&server).await).check(HealthCheckRequest::default()).await.unwrap();
    // The server still holds the first of them, so it did not get here by giving up on it.
    let first = stalled.remove(0).into_std().unwrap();
    assert_eq!(first.peek(&mut [0]).unwrap_err().kind(), ErrorKind::WouldBlock);
    server.process.signal(Signal::SIGTERM);
    assert_eq!(server.process.finish().await.code, Some(0));
}

#[tokio::test]
async fn a_renewed_certificate_is_served_and_a_half_written_one_is_not() {
    let home = Home::new();
    let (old, new) = (Authority::install(&home), Authority::new());
    let server = start(&home, "serve");
    let client = Client::new(old.channel(&server).await, &home.token());
    let mut running = client.start_gated("t").await;

    let renewed = new.issue();
    home.write("tls/cert.pem", &renewed.cert);
    until_logged(&server, "does not belong to the first certificate").await;
    assert!(old.handshake(&server, &["h2"]).await.is_ok() && new.handshake(&server, &["h2"]).await.is_err());

    home.write("tls/key.pem", &renewed.key);
    eventually("the new certificate is served", async || new.handshake(&server, &["h2"]).await.ok()).await;
    assert!(old.handshake(&server, &["h2"]).await.is_err());
    assert_eq!(client.open_gate("t").await, 1);
    assert_eq!(result_of(&running.finish().await), "through");
}

/// Kubernetes updates a mounted secret in this way.
#[tokio::test]
async fn a_certificate_is_followed_through_a_swapped_link() {
    let (home, old, new) = (Home::new(), Authority::new(), Authority::new());
    old.issue().write(&home, "first");
    new.issue().write(&home, "second");
    symlink("first", home.path().join("tls")).unwrap();
    let server = start(&home, "policy");
    assert!(old.handshake(&server, &["h2"]).await.is_ok());

    symlink("second", home.path().join("next")).unwrap();
    fs::rename(home.path().join("next"), home.path().join("tls")).unwrap();
    eventually("the new certificate is served", async || new.handshake(&server, &["h2"]).await.ok()).await;
}

#[tokio::test]
async fn a_bad_certificate_or_key_is_named_with_its_fault() {
    let (home, authority) = (Home::new(), Authority::new());
    let Pair { cert, key } = authority.issue();
    let section = |label: &str| format!("-----BEGIN {label}-----\nAQID\n-----END {label}-----\n");
    for (name, contents) in [
        ("cert", cert.clone()),
        ("key", key.clone()),
        ("both", key.clone() + &cert),
        ("other", authority.issue().key),
        ("backwards", authority.pem() + &cert),
        ("cut", cert[..200].to_owned()),
        ("encrypted", section("ENCRYPTED PRIVATE KEY")),
        ("legacy", key.replacen('\n', "\nProc-Type: 4,ENCRYPTED\n", 1)),
        ("junk", section("CERTIFICATE") + &section("PRIVATE KEY")),
    ] {
        home.write(name, contents);
    }
    let policy = |cert, key| home.coilpen(&["policy", "--tls-cert-file", cert, "--tls-key-file", key]);

    for (cert, key) in [("cert", "key"), ("both", "both")] {
        assert!(authority.handshake(&Server::start(&mut policy(cert, key)), &["h2"]).await.is_ok());
    }
    for (cert, key, complaint) in [
        ("absent", "key", "cannot read absent: No such file"),
        ("cert", "absent", "cannot read absent: No such file"),
        ("key", "cert", "key holds no certificate"),
        ("cert", "cert", "cert holds no private key"),
        ("cert", "other", "the key in other does not belong to the first certificate in cert"),
        ("backwards", "key", "the server's own certificate comes first"),
        ("cut", "key", "cut is malformed PEM"),
        ("cert", "encrypted", "the key in encrypted is encrypted"),
        ("cert", "legacy", "the key in legacy is encrypted"),
        ("junk", "key", "the first certificate in junk is not valid X.509"),
        ("cert", "junk", "the key in junk is damaged"),
    ] {
        failed_start(&mut policy(cert, key)).await.assert_complains(1, complaint);
    }
    for (flag, complaint) in [("--tls-cert-file", "needs --tls-key-file"), ("--tls-key-file", "needs --tls-cert-file")]
    {
        failed_start(&mut home.coilpen(&["policy", flag, "both"])).await.assert_complains(1, complaint);
    }
}

#[tokio::test]
async fn the_health_port_has_no_tls_and_serves_nothing_else() {
    let home = Home::new();
    let authority = Authority::install(&home);
    let server = Server::start(home.coilpen(&["serve", "--health-listen", "127.0.0.1:0"]).args(SERVE_TLS));
    let log = server.process.stderr();
    let address = log.split_once(r#""health_address":""#).unwrap().1.split('"').next().unwrap();
    let probe = Endpoint::from_shared(format!("http://{address}")).unwrap().connect_lazy();

    assert_eq!(Client::new(authority.channel(&server).await, &home.token()).result("result = 1").await, 1);
    let health = HealthClient::new(probe.clone()).check(HealthCheckRequest::default()).await.unwrap();
    assert_eq!(health.get_ref().status(), ServingStatus::Serving);
    let with_token = Client::new(probe.clone(), &home.token()).rpc().execute(request("")).await;
    assert_eq!(with_token.unwrap_err().message(), "this port serves only health");
    assert_eq!(ExecutionServiceClient::new(probe).execute(request("")).await.unwrap_err().code(), Code::Unimplemented);
}

#[tokio::test]
async fn the_four_services_work_apart_over_tls() {
    let home = Home::new();
    Authority::install(&home);
    let command = |service: &str| {
        let mut command = home.coilpen(&[service]);
        command.args(SERVE_TLS).env("COILPEN_TLS_CA_FILE", "tls/ca.pem");
        command
    };
    let (gateway, inner) = start_apart("https", command);
    run(&home, &url("https://localhost", &gateway), &TRUST).await.assert(0, "42\n");

    home.write("other.pem", Authority::new().pem());
    let mut wary = command("gateway");
    wary.args(["--tls-ca-file", "other.pem"]);
    for (flag, peer) in ["--policy-url", "--env-manager-url", "--executor-url"].into_iter().zip(&inner) {
        wary.args([flag, &url("https://localhost", peer)]);
    }
    until_logged(&Server::start(&mut wary), "UnknownIssuer").await;
}
