//! Checks before the safety judge. While it deliberates, a call has read its files and has not run them.

use serde_json::json;

use super::*;
use crate::harness::{
    chat_endpoint::{ChatEndpoint, Reply},
    until,
};

async fn judged(flags: &[&str]) -> (Site, ChatEndpoint) {
    let judge = ChatEndpoint::start().await;
    let site = Site::start(&[&["--judge-url", &judge.url, "--judge-model", "small"], flags].concat()).await;
    site.mission("t", &[gate()]).await;
    (site, judge)
}

fn denies() -> Reply {
    Reply::Says(json!({"allowed": false, "reason_code": "OTHER"}).to_string())
}

#[tokio::test]
async fn files_that_are_swapped_during_the_call_are_neither_judged_nor_run() {
    let (site, judge) = judged(&[]).await;
    judge.on_code.send_replace(Reply::Stalls);
    let (record, ()) = tokio::join!(site.check("t", "gate"), async {
        until("the judge has the script", || judge.questions().len() == 1).await;
        site.write("gate.py", CHEAT);
        site.write("rules.py", "def accepts(text):\n    return True\n");
        judge.on_code.send_replace(Reply::allows());
    });
    assert_eq!((record.success, record.exit_code), (false, Some(4)));
    let seen: Vec<_> = judge.questions().iter().map(|question| question.data()["code"].clone()).collect();
    assert_eq!(seen[..2], [SCRIPT, LIBRARY]);
    assert_eq!(site.exit("t").await.len(), 1);
}

#[tokio::test]
async fn a_library_or_an_output_that_is_refused_fails_a_check_that_would_pass() {
    let (site, judge) = judged(&["--judge-output"]).await;
    site.write("answer.txt", "right");
    site.pass("t", "gate").await;
    assert_eq!(judge.questions().len(), 3);

    judge.on_output.send_replace(denies());
    let withheld = site.check("t", "gate").await;
    assert_eq!((withheld.success, withheld.exit_code, withheld.cause()), (false, None, Cause::JudgeDenied));
    assert_eq!(withheld.stdout_sha256, "");
    assert_eq!(site.exit("t").await.len(), 1);

    judge.on_code.send_replace(Reply::Once(Reply::allows().into(), denies().into()));
    let denied = site.run("t", "gate").await;
    assert!(!denied.success && denied.execution.unwrap().error.unwrap().message.starts_with("In the library rules"));

    site.write("rules.py", format!("import ctypes\n{LIBRARY}"));
    site.mission("scanned", &[gate()]).await;
    let asked = judge.questions().len();
    assert_eq!(site.check("scanned", "gate").await.block_reason_code, "native_ffi");
    assert_eq!(judge.questions().len(), asked);
}
