//! HTTP and HTTPS from a sandbox, to the tests' own servers on loopback.

mod rig;

use coilpen_proto::v1::{ExecuteRequest, Execution, PutSecretRequest, secret_service_client::SecretServiceClient};
use rig::{ANY_PORT, Rig, Sites, audited};
use serde_json::json;

use crate::harness::{request, result_of};

const LOOPBACK: [&str; 2] = ["--private-addresses", "127.0.0.1"];
const BOTH: [&str; 2] = ["http://localhost:{http}/", "https://localhost:{https}/"];

#[track_caller]
fn assert_each_says(execution: &Execution, words: &[&str]) {
    let outcomes: Vec<String> = serde_json::from_value(result_of(execution)).unwrap();
    let agree = outcomes.len() == words.len() && outcomes.iter().zip(words).all(|(it, words)| it.contains(words));
    assert!(agree, "{outcomes:#?} should say {words:#?}");
}

async fn stock_clients_work(tier: &str) {
    let rig = Sites::start().await.serve(|command| {
        command.args(LOOPBACK).args(ANY_PORT).args(["--isolation-tier", tier]);
        command.env("COILPEN_DEFAULT_REQUIREMENTS", "requests\nhttpx")
    });
    let rig = rig.await;
    let execution = rig.visit("stock_clients", &[]).await;
    assert_eq!(result_of(&execution), json!(vec![true; 11]));
    assert_eq!(audited(&execution), ["tls localhost", "http localhost"]);
    let first = &execution.destinations[0];
    assert_eq!((first.port, first.address.as_str()), (rig.sites.port("https"), "127.0.0.1"));
    assert_eq!(result_of(&rig.visit("streamed", &[]).await), "first\nsecond\n");

    assert_eq!(result_of(&rig.visit("without_the_proxy", &["127.0.0.1"]).await), 200);
    let failure = rig.visit("without_the_proxy", &["shop.localhost"]).await.failure.unwrap();
    assert!(failure.next_steps[0].contains("through the proxy that HTTPS_PROXY names"), "{failure:?}");
}

#[tokio::test]
async fn stock_clients_work_on_namespaces() {
    stock_clients_work("namespaces").await;
}

#[tokio::test]
async fn stock_clients_work_on_landlock() {
    stock_clients_work("landlock").await;
}

async fn a_secret_reaches_the_site_and_comes_back_masked(tier: &str) {
    let rig = Sites::start().await.serve(|command| {
        command.args(LOOPBACK).args(ANY_PORT).args(["--isolation-tier", tier]);
        command.env("COILPEN_DEFAULT_REQUIREMENTS", "requests\nhttpx")
    });
    let rig = rig.await;
    let secret = PutSecretRequest { name: "secret_tide_key".into(), value: "ebb-and-flow-4471".into() };
    SecretServiceClient::new(rig.client.service()).put_secret(secret).await.unwrap();
    let variables_json = json!({"site": format!("http://localhost:{}/tides", rig.sites.port("http"))}).to_string();
    let (code, secrets) = (request(include_str!("network/with_secrets.py")), vec!["secret_tide_key".into()]);
    let execution = rig.client.execute(ExecuteRequest { variables_json, secrets, ..code }).await;

    let result = result_of(&execution);
    assert_eq!((&result["arrived"], &result["heard"]), (&json!(true), &json!(["Bearer ***", "Bearer ***"])));
    assert!(result["refusal"].as_str().unwrap().contains("holds a secret"), "{result}");
    assert_eq!(execution.stdout, "asked for /tides?harbour=Vigo&key=***\n");
    assert_eq!(rig.sites.heard("site GET /tides?"), ["harbour=Vigo&key=ebb-and-flow-4471", "page=1", "page=2"]);
}

#[tokio::test]
async fn a_secret_reaches_the_site_and_comes_back_masked_on_namespaces() {
    a_secret_reaches_the_site_and_comes_back_masked("namespaces").await;
}

#[tokio::test]
async fn a_secret_reaches_the_site_and_comes_back_masked_on_landlock() {
    a_secret_reaches_the_site_and_comes_back_masked("landlock").await;
}

#[tokio::test]
async fn preloaded_pandas_reads_urls() {
    let rig = Sites::start().await.serve(|command| {
        command.args(LOOPBACK).args(ANY_PORT).env_remove("COILPEN_DEFAULT_REQUIREMENTS").env_remove("COILPEN_PRELOAD")
    });
    assert_eq!(result_of(&rig.await.visit("tables", &[]).await), json!([7, 7]));
}

#[tokio::test]
async fn code_trusts_the_operators_authorities_and_reaches_what_the_settings_file_lists() {
    // That builds `default`, which the one certificate below would not be enough to download.
    drop(Rig::start(&[]).await);
    let sites = Sites::start().await;
    let authorities = sites.home.write("authorities.pem", &sites.certificate);
    let settings = sites.home.write("net.toml", "private_addresses = ['::1', '127.0.0.0/8']\negress_ports = '1-65535'");
    let code = format!(
        "from urllib.request import urlopen\nresult = urlopen('https://localhost:{}').status",
        sites.port("https")
    );
    let rig = sites.serve(|command| command.arg("--config").arg(settings).env("SSL_CERT_FILE", authorities)).await;
    assert_eq!(rig.client.result(&code).await, 200);
}

#[tokio::test]
async fn loopback_is_refused_in_every_spelling_until_it_is_granted() {
    let rig = Rig::start(&ANY_PORT).await;
    let spellings = ["127.0.0.1", "127.1", "2130706433", "0x7f.0.0.1", "[::ffff:127.0.0.1]", "LocalHost."];
    let urls = spellings.map(|host| format!("http://{host}:{{http}}/"));
    let urls: Vec<_> = urls.iter().map(String::as_str).chain([BOTH[1]]).collect();
    let execution = rig.visit("fetch", &urls).await;
    assert_each_says(&execution, &["a loopback address. The operator can allow it"; 7]);
    let refused =
        ["http 127.0.0.1 private_address", "http LocalHost. private_address", "tls localhost private_address"];
    assert_eq!(audited(&execution), refused);
    assert!(result_of(&rig.visit("refused_upload", &[]).await).as_str().unwrap().contains("403: Refused by Coilpen"));
    assert_eq!(result_of(&rig.visit("without_the_proxy", &["127.0.0.1"]).await), 403);

    let execution = rig.visit("many_destinations", &[]).await;
    assert_eq!(result_of(&execution), json!([5, "private_address"]));
    assert_eq!(
        audited(&execution)[999..],
        ["http n999.localhost private_address", "http n1000.localhost too_many_destinations"]
    );
    assert_eq!(rig.sites.heard("site "), [""; 0]);

    rig.tenant("grant", &["private_addresses=localhost"]).await;
    let hop = "http://localhost:{http}/redirect?http://127.0.0.1:{http}/second";
    let execution = rig.visit("fetch", &[BOTH[0], BOTH[1], hop, "http://gone.invalid/"]).await;
    assert_each_says(&execution, &["reached", "reached", "127.0.0.1 is a loopback address", "could not be resolved"]);
    assert_eq!(rig.sites.heard("site GET /second"), [""; 0]);
}

#[tokio::test]
async fn only_the_usual_ports_are_permitted_unless_the_operator_says() {
    let rig = Rig::start(&LOOPBACK).await;
    assert_each_says(&rig.visit("fetch", &BOTH).await, &["HTTP and HTTPS may use 80,443,8080,8443"; 2]);
    assert_eq!(rig.sites.heard("site "), [""; 0]);
}

#[tokio::test]
async fn the_tenants_lists_bind_urls_and_the_names_in_handshakes() {
    let rig = Rig::start(&[LOOPBACK, ANY_PORT].concat()).await;
    let urls = [BOTH[1], "https://shop.localhost:{https}/", "http://SHOP.localhost.:{http}/"];
    assert!(rig.tenant("grant", &["allowed_hosts=none"]).await.contains(" none "));
    assert_each_says(&rig.visit("fetch", &urls).await, &["not among the tenant's allowed_hosts"; 3]);
    rig.tenant("grant", &["allowed_hosts=*.localhost"]).await;
    assert_each_says(&rig.visit("fetch", &urls).await, &["allowed_hosts", "reached", "reached"]);
    rig.tenant("grant", &["allowed_hosts="]).await;
    rig.tenant("limit", &["denied_hosts=shop.localhost"]).await;
    assert_each_says(&rig.visit("fetch", &urls).await, &["reached", "denied_hosts", "denied_hosts"]);

    let execution = rig.visit("handshake", &["https", "shop.localhost"]).await;
    assert_eq!(result_of(&execution), "TLSV1_ALERT_ACCESS_DENIED");
    assert_eq!(audited(&execution), ["tls localhost", "tls shop.localhost denied_host"]);
}

#[tokio::test]
async fn nothing_leaves_but_http_and_tls() {
    let rig = Rig::start(&[LOOPBACK, ANY_PORT].concat()).await;
    let execution = rig.visit("other_protocols", &[]).await;
    assert_each_says(&execution, &["Only HTTP and HTTPS leave", "CONNECT carries only TLS", "cannot be upgraded"]);
    assert_eq!(audited(&execution).iter().filter(|it| it.ends_with("protocol_not_allowed")).count(), 3);
    let execution = rig.visit("handshake", &["mail", "localhost"]).await;
    assert_eq!(result_of(&execution), "TLSV1_ALERT_ACCESS_DENIED");
    assert!(execution.destinations[1].reason.contains("the server sent something else"));
    assert_eq!([rig.sites.heard("mail "), rig.sites.heard("site ")], [[""; 0]; 2]);

    let seen = result_of(&rig.visit("headers", &[]).await);
    let host = format!("localhost:{}", rig.sites.port("http"));
    assert_eq!(seen["headers"], json!({"Host": host, "Accept-Encoding": "identity", "X-KEPT": "1"}));
    assert_eq!(seen["path"], "/a%20b?c=d");
}

async fn behind_upstream(login: &str, flags: &[&str]) -> Rig {
    let sites = Sites::start().await;
    let url = format!("http://{login}@127.0.0.1:{}", sites.port("upstream"));
    sites.serve(|command| command.args(ANY_PORT).args(flags).env("COILPEN_UPSTREAM_PROXY", url)).await
}

#[tokio::test]
async fn an_upstream_proxy_is_asked_for_checked_addresses_only() {
    let rig = behind_upstream("egress:p%40ss", &["--upstream-no-proxy", "shop.localhost"]).await;
    assert_each_says(&rig.visit("fetch", &BOTH).await, &["a loopback address"; 2]);
    rig.tenant("grant", &["private_addresses=127.0.0.1"]).await;
    let urls = [BOTH[0], BOTH[1], "https://shop.localhost:{https}/", "http://gone.invalid/"];
    assert_each_says(&rig.visit("fetch", &urls).await, &["reached", "reached", "reached", "could not be resolved"]);
    let asked = ["http", "https"].map(|site| format!("CONNECT 127.0.0.1:{}", rig.sites.port(site)));
    assert_eq!(rig.sites.heard("upstream "), asked);
}

#[tokio::test]
async fn an_upstream_proxy_that_resolves_names_gets_all_but_those_known_to_be_private() {
    let rig = behind_upstream("egress:p%40ss", &["--upstream-resolves-names"]).await;
    let execution = rig.visit("fetch", &[BOTH[0], "http://far.invalid/a?b"]).await;
    assert_each_says(&execution, &["a loopback address", "reached"]);
    rig.tenant("grant", &["private_addresses=localhost"]).await;
    assert_each_says(&rig.visit("fetch", &BOTH[1..]).await, &["reached"]);
    let asked = ["GET http://far.invalid/a?b".to_owned(), format!("CONNECT localhost:{}", rig.sites.port("https"))];
    assert_eq!(rig.sites.heard("upstream "), asked);
}

#[tokio::test]
async fn a_login_that_the_upstream_proxy_refuses_is_explained() {
    let rig = behind_upstream("egress:wrong", &LOOPBACK).await;
    let urls = ["http://127.0.0.1:{http}/", BOTH[1]];
    assert_each_says(&rig.visit("fetch", &urls).await, &["answered 407; the operator should check its login"; 2]);
}
