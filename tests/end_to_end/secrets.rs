//! A secret reaches the code that names it, and nothing that comes back or is kept.

use std::{fs, process::Command};

use coilpen_proto::v1::*;
use serde_json::json;

use crate::harness::*;

const TOKEN: &str = "zq_Live8Fh2kLm9Xw4Rt7Vb1Nc6Yd3Gs5Pj0";
const ODD: &str = "Ünï 'co\"de' \\ a/b+c&d?\n\t🦀 <second> line>>>???";

/// `line` is split at spaces.
async fn coilpen(home: &Home, line: &str, input: &str) -> Finished {
    let input = fs::File::open(home.write("input", input)).unwrap();
    Process::run(home.coilpen(&line.split(' ').collect::<Vec<_>>()).stdin(input)).await
}

fn with_secrets(code: &str) -> ExecuteRequest {
    ExecuteRequest { secrets: ["secret_token", "secret_odd", "secret_pin"].map(String::from).into(), ..request(code) }
}

#[tokio::test]
async fn no_value_comes_back_or_is_logged_or_kept_before_or_after_a_rotation() {
    let home = Home::new();
    let (server, client) = Server::small(&home, &["--log-level", "trace"]).await;
    let at = format!("--server {} --log-level trace", server.address);
    let mut logs = String::new();
    for (name, value) in [("token", &*format!("{TOKEN}\r\n")), ("odd", ODD), ("pin", "48151623")] {
        let saved = coilpen(&home, &format!("secret set secret_{name} {at}"), value).await;
        assert_eq!(saved.code, Some(0), "{saved:?}");
        logs += &saved.stderr;
    }

    let careless = ExecuteRequest { all_variables: true, ..with_secrets(include_str!("secrets/careless.py")) };
    let mut events = client.stream(careless).await;
    let execution = events.finish().await;
    assert_eq!(result_of(&execution), json!({"***": ["***", "***", TOKEN.len()]}));
    assert_eq!(execution.stdout, "<***>\n".repeat(33));
    assert_eq!(events.stdout(), execution.stdout.as_bytes());
    assert_eq!(execution.stderr, "YTp***\nYWI6***\nYWJjOn***\n");

    let rotated = coilpen(&home, &format!("secret rotate-key {at}"), "").await;
    assert!(rotated.stdout.contains("may be dropped") && rotated.stdout.contains("again: 3"), "{rotated:?}");
    let key_file = home.data_dir().join("encryption.key");
    fs::write(&key_file, fs::read_to_string(&key_file).unwrap().lines().next().unwrap()).unwrap();

    let spilled = client.execute(with_secrets("import os\nprint((os.environ['SECRET_TOKEN'] + ' ') * 60000)")).await;
    let spill = client.read(&spilled.stdout_info.unwrap().content_ref.unwrap()).await;
    assert!(spill == format!("{}\n", "*** ".repeat(60000)).as_bytes());

    // The runtime keeps 8,181 bytes of each end of a message, which here is ten of the value.
    let long = "import os\nt = os.environ['SECRET_TOKEN']\nraise ValueError('.' * 8171 + t * 9 + '.' * 8171)";
    let error = client.execute(with_secrets(long)).await.error.unwrap();
    assert_eq!(error.message.trim_matches('.'), "***\n... [truncated] ...\n***");
    assert!(error.traceback.contains(".***."));

    assert_eq!(client.result("import os\nresult = os.environ.get('SECRET_TOKEN', 'absent')").await, "absent");
    let mistaken = coilpen(&home, &format!("run -c pass --secret {TOKEN} {at}"), "").await;
    mistaken.assert_complains(2, "takes names, never values");

    logs += &(mistaken.stderr + &server.process.stderr() + &format!("{:?}", events.seen));
    assert!(logs.contains("TRACE"));
    for part in [&TOKEN[..10], &TOKEN[26..], "<second> line"] {
        assert!(!logs.contains(part), "{part}");
        let found = Command::new("grep").args(["-rlaF", part]).arg(home.data_dir()).output().unwrap();
        assert_eq!((found.status.code(), &*String::from_utf8_lossy(&found.stdout)), (Some(1), ""), "{part}");
    }
}

#[tokio::test]
async fn secrets_are_managed_without_a_server_and_never_taken_from_an_argument() {
    let home = Home::new();
    for line in [format!("secret set secret_a {TOKEN}"), format!("secret set secret_a={TOKEN}")] {
        let refused = coilpen(&home, &line, "").await;
        refused.assert_complains(2, "--from-file");
        assert!(!refused.stderr.contains(TOKEN));
    }
    coilpen(&home, "secret set secret_a", "tiny").await.assert_complains(2, "at least 6 characters");
    home.write("value.txt", TOKEN);
    let saved = coilpen(&home, "secret set secret_a --from-file value.txt", "").await;
    saved.assert(0, "saved secret_a; a run with --secret secret_a finds it in SECRET_A\n");
    assert!(coilpen(&home, "secret list", "").await.stdout.contains("secret_a  SECRET_A  20"));
    assert!(coilpen(&home, "secret keys", "").await.stdout.ends_with("1     1       current\n"));
    coilpen(&home, "secret delete secret_a", "").await.assert(0, "deleted\n");
    coilpen(&home, "secret delete secret_a", "").await.assert_complains(2, "SECRET_NOT_FOUND");
}
