//! Imports from hosts on loopback.

use std::{process::Command, time::Duration};

use super::{
    host::{GitHost, PASSWORD},
    *,
};
use crate::harness::until;

async fn assert_nothing_is_staged(home: &Home) {
    let staging = home.data_dir().join("workspaces/staging");
    until("nothing is staged", || fs::read_dir(&staging).unwrap().count() == 0).await;
}

#[tokio::test]
async fn an_import_checks_out_the_ref_that_was_asked_for_byte_for_byte() {
    for tier in TIERS {
        let home = Home::new();
        let host = GitHost::start(&home, "host").await;
        let first = host.commit("project", &[("version", b"1\n")]);
        host.git("project", &["tag", "--annotate", "--message=first", "v1"]);
        host.git("project", &["branch", "topic/old"]);
        let proposed = host.commit("project", &[("version", b"proposed\n")]);
        host.git("project", &["update-ref", "refs/pull/7/head", "HEAD"]);
        host.git("project", &["reset", "--hard", "v1"]);
        let modules = format!("[submodule \"sub\"]\npath = sub\nurl = {}\n", host.url("open/project"));
        host.git("project", &["update-index", "--add", "--cacheinfo", &format!("160000,{first},sub")]);
        let files: [(_, &[u8]); 3] =
            [("version", b"2\n"), (".gitattributes", b"* text eol=crlf"), (".gitmodules", modules.as_bytes())];
        let last = host.commit("project", &files);
        let (_server, client) = Server::small(&home, &[&["--isolation-tier", tier][..], &ON_LOOPBACK].concat()).await;
        let bot = Bot(&client, "bot");

        for (number, (reference, depth, branch, commit, version)) in [
            ("", 0, "trunk", &last, "2\n"),
            ("topic/old", 1, "topic/old", &first, "1\n"),
            ("v1", 0, "", &first, "1\n"),
            (&first[..10], 0, "", &first, "1\n"),
            ("refs/pull/7/head", 0, "", &proposed, "proposed\n"),
            (&proposed, 1, "", &proposed, "proposed\n"),
        ]
        .into_iter()
        .enumerate()
        {
            let id = format!("r{number}");
            let request =
                ImportRepositoryRequest { r#ref: reference.into(), depth, ..from(host.url("open/project"), &id) };
            let imported = bot.import(request).await.unwrap();
            let (repository, [destination]) = (imported.repository.unwrap(), &imported.destinations[..]) else {
                panic!()
            };
            assert_eq!((&*repository.branch, &repository.commit), (branch, commit), "{reference}");
            assert_eq!((&*destination.purpose, destination.port), ("git", host.port.into()));
            let read = format!("result = (repos / '{id}/version').read_bytes().decode()");
            assert_eq!(bot.run("thread", &read).await, version);
        }
        assert!(!bot.is_dirty("r0").await && !bot.is_dirty("r5").await);
        assert_eq!(bot.run("thread", "result = os.listdir(repos / 'r0/sub')").await, json!([]));
        bot.run("thread", "(repos / 'r0/version').write_text('3\\n')").await;
        assert!(bot.is_dirty("r0").await);

        // The default branch is now named like a commit that it is not on.
        host.git("project", &["branch", "--move", &first]);
        let pinned = ImportRepositoryRequest { r#ref: first.clone(), ..from(host.url("open/project"), "default") };
        bot.delete("default").await.unwrap();
        assert_eq!(bot.import(pinned).await.unwrap().repository.unwrap().commit, first);
    }
}

#[tokio::test]
async fn an_import_that_fails_says_why_and_leaves_nothing() {
    let home = Home::new();
    let host = GitHost::start(&home, "host").await;
    host.commit("small", &[("a", b"1")]);
    host.commit("large", &[("ones", &vec![1; 8 << 20])]);
    let (server, operator) = Server::small(&home, &[]).await;
    let refused = Bot(&operator, "bot").import(from(host.url("open/small"), "r")).await;
    assert!(assert_reason(refused, "DESTINATION_REFUSED").contains("127.0.0.1"));

    let private_addresses = vec!["127.0.0.1".into()];
    let policy = TenantPolicy { private_addresses, disk_bytes: Some(2 << 20), ..Default::default() };
    let client = new_tenant(&server, &operator, "granted", policy).await;
    let bot = Bot(&client, "bot");
    let at = |path: &str| from(host.url(path), "r");
    let timeout = Some(Duration::from_secs(1).into());
    for (request, reason) in [
        (at("open/absent"), "IMPORT_FAILED"),
        (at("open/large"), "WORKSPACE_FULL"),
        (ImportRepositoryRequest { r#ref: "absent".into(), ..at("open/small") }, "REF_NOT_FOUND"),
        (ImportRepositoryRequest { secret: "secret_absent".into(), ..at("open/small") }, "SECRET_NOT_FOUND"),
        (ImportRepositoryRequest { timeout, ..at("stuck/small") }, "GIT_TIMED_OUT"),
    ] {
        let message = assert_reason(bot.import(request).await, reason);
        assert!(!message.contains(&*home.path().to_string_lossy()), "{message}");
    }
    assert!(!bot.ids().await.contains(&"r".into()));

    let (one, two) = tokio::join!(bot.import(at("open/small")), bot.import(at("open/small")));
    assert_reason(if one.is_ok() { two } else { two.and(one) }, "REPOSITORY_EXISTS");
    assert!(!bot.is_dirty("r").await);
    assert_nothing_is_staged(&home).await;
}

#[tokio::test]
async fn each_hop_is_checked_and_a_password_goes_to_its_own_origin_alone() {
    let home = Home::new();
    let (host, elsewhere) = (GitHost::start(&home, "host").await, GitHost::start(&home, "elsewhere").await);
    let commits = [&host, &elsewhere].map(|host| host.commit("project", &[("port", &host.port.to_le_bytes())]));
    // By name, so that the same machine by its address is refused.
    let (server, client) = Server::small(&home, &["--private-addresses", "localhost"]).await;
    let secret = PutSecretRequest { name: "secret_git".into(), value: format!("{PASSWORD}\n") };
    secret_service_client::SecretServiceClient::new(client.service()).put_secret(secret).await.unwrap();
    let bot = Bot(&client, "bot");
    let at = |path: &str, id| from(host.url(path).replacen("127.0.0.1", "localhost", 1), id);
    let with_secret = |path: &str, id| ImportRepositoryRequest { secret: "SECRET_GIT".into(), ..at(path, id) };

    let anonymous = bot.import(at("private/project", "r")).await;
    assert!(assert_reason(anonymous, "IMPORT_FAILED").contains("asks for a login"));
    let imported = bot.import(with_secret("private/project", "private")).await.unwrap();
    assert_eq!(imported.repository.unwrap().commit, commits[0]);
    let echoed = assert_reason(bot.import(with_secret("echo/project", "r")).await, "IMPORT_FAILED");
    assert!(echoed.contains("got Basic *** git:***"), "{echoed}");

    let moved = |area| format!("moved/localhost:{}/{area}/project", elsewhere.port);
    let imported = bot.import(with_secret(&moved("open"), "moved")).await.unwrap();
    assert_eq!((&imported.repository.unwrap().commit, imported.destinations.len()), (&commits[1], 2));
    assert_reason(bot.import(with_secret(&moved("private"), "r")).await, "IMPORT_FAILED");
    assert_eq!(elsewhere.logins(), "");
    assert_reason(
        bot.import(with_secret(&format!("moved/127.0.0.1:{}/open/project", elsewhere.port), "r")).await,
        "DESTINATION_REFUSED",
    );

    let holders = Command::new("grep").args(["-rlF", PASSWORD]).arg(home.data_dir()).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&holders.stdout), "");
    assert!(!server.process.stderr().contains("w0rd"));
}

#[tokio::test]
async fn an_https_source_must_have_a_certificate_that_the_executor_trusts() {
    let home = Home::new();
    let [trusted, untrusted] = ["trusted", "untrusted"].map(|name| {
        let mut params = rcgen::CertificateParams::new(["127.0.0.1".to_owned()]).unwrap();
        params.distinguished_name.push(rcgen::DnType::CommonName, name);
        let key = rcgen::KeyPair::generate().unwrap();
        let certificate = params.self_signed(&key).unwrap().pem();
        home.write(&format!("{name}/tls.pem"), key.serialize_pem() + &certificate);
        (name, home.write(&format!("{name}.pem"), certificate))
    });
    // The first start may need the package index, and so the usual authorities.
    drop(Server::small(&home, &[]).await);
    let server = Server::start(home.coilpen(&["serve"]).args(ON_LOOPBACK).env("SSL_CERT_FILE", &trusted.1));
    let client = server.client(&home).await;
    let import = async |name| {
        let host = GitHost::start(&home, name).await;
        host.commit("project", &[("a", b"1")]);
        Bot(&client, "bot").import(from(host.url("open/project").replace("http:", "https:"), name)).await
    };
    assert_eq!(import(trusted.0).await.unwrap().repository.unwrap().branch, "trunk");
    assert!(assert_reason(import(untrusted.0).await, "IMPORT_FAILED").contains("certificate"));
}
