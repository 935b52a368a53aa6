//! `coilpen env`.

use super::{index::Index, *};
use crate::harness::{Finished, Home, Process, Server};

/// The same commands must work with `server` among their arguments, and without.
async fn manage(home: &Home, server: &[&str]) {
    let env = async |args: &[&str]| Process::run(home.coilpen(&["env"]).args(args).args(server)).await;
    let json = |finished: Finished| serde_json::from_str::<Value>(&finished.stdout).expect(&finished.stderr);
    let from_powershell =
        "\u{feff}# Dessert\r\n\r\npie \\\r\n  >=1 # why\r\ncedar; python_version < '3'\r\n".encode_utf16();
    home.write("requirements.txt", Vec::from_iter(from_powershell.flat_map(u16::to_le_bytes)));
    home.write("bad.txt", "pie\n-e .\n");

    env(&["create", "food", "-r", "bad.txt"]).await.assert_complains(2, "bad.txt, line 2: ");
    let created = env(&["create", "My Food", "-r", "requirements.txt", "--description", "Dessert"]).await;
    assert!(created.stdout.starts_with("Created my-food: 2 packages on Python 3."), "{created:?}");
    assert!(created.stderr.starts_with("coilpen: ") && !created.stderr.contains(['\r', '\x1b']), "{created:?}");
    env(&["deps", "my-food"])
        .await
        .assert(0, "PACKAGE  VERSION  WHY\napple    1.0      dependency\npie      1.0      requested\n");

    let updated = json(env(&["update", "my-food", "--add", "birch", "--remove", "pie", "cedar", "--json"]).await);
    assert_eq!(updated["environment"]["requirements"], serde_json::json!(["birch"]));
    home.write("food.lock", env(&["lock", "my-food"]).await.stdout);
    let python = json(env(&["pythons", "--json"]).await)["versions"][0].as_str().unwrap().to_owned();
    let twin = json(env(&["create", "twin", "--lock", "food.lock", "--python-version", &python, "--json"]).await);
    assert_eq!(twin["environment"]["build_digest"], updated["environment"]["build_digest"]);
    let run = ["run", "--environment", "twin", "-c", "import birch; print(birch.VERSION)", "--timeout", "150"];
    Process::run(home.coilpen(&run).args(server)).await.assert(0, "1.0\n");

    env(&["delete", "twin"]).await.assert_complains(2, "--confirm");
    env(&["delete", "twin", "--confirm"]).await.assert(0, "Deleted twin.\n");
    env(&["deps", "twin"]).await.assert_complains(2, "no environment is named \"twin\"");
    let listed = env(&["list"]).await.stdout;
    assert_eq!(
        Vec::from_iter(listed.lines().filter_map(|line| line.split(' ').next())),
        ["NAME", "default", "my-food"]
    );
    assert!(listed.ends_with("Dessert\n"), "{listed}");
}

#[tokio::test]
async fn every_command_works_with_no_server() {
    let home = Home::new();
    let _index = Index::start(&home).await;
    manage(&home, &[]).await;
}

#[tokio::test]
async fn every_command_works_against_a_server() {
    let home = Home::new();
    let _index = Index::start(&home).await;
    let (server, _) = Server::small(&home, &[]).await;
    manage(&home, &["--server", &server.address]).await;
}
