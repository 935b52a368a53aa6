//! `coilpen files`, and `coilpen run --file`.

use std::fs;

use serde_json::Value;

use super::*;
use crate::harness::{Finished, Home, Process, shared_server};

/// Runs a command against the shared server.
async fn remote(home: &Home, args: &[&str]) -> Finished {
    shared().await;
    let (server, servers_home) = shared_server();
    Process::run(home.coilpen(args).env("COILPEN_SERVER", &server.address).env("COILPEN_TOKEN", servers_home.token()))
        .await
}

#[tokio::test]
async fn files_go_in_and_come_out_with_no_server() {
    let home = Home::new();
    let files =
        async |args: &[&str]| Process::run(home.coilpen(&["files"]).args(args).args(["--thread-id", "t"])).await;
    home.write("sales/2026/q1.csv", "a,b\r\n1,2");
    files(&["upload", "sales"]).await.assert(0, "Created BOT_SCRATCH_PATH/sales/2026/q1.csv (8 bytes).\n");
    files(&["cat", "sales/2026/q1.csv", "--start-byte", "2", "--max-bytes", "4"]).await.assert(0, "b\r\n1");
    files(&["download", "BOT_SCRATCH_PATH/sales/2026/q1.csv"]).await.assert(0, "Saved q1.csv (8 bytes).\n");
    files(&["download", "absent", "-o", "q1.csv"]).await.assert_complains(2, "FILE_NOT_FOUND");
    assert_eq!(fs::read(home.path().join("q1.csv")).unwrap(), b"a,b\r\n1,2");

    let listed: Value = serde_json::from_str(&files(&["ls", "-r", "--json"]).await.stdout).unwrap();
    assert_eq!(listed["files"][2]["location"]["path"], "sales/2026/q1.csv");
    files(&["rm", "sales"]).await.assert_complains(1, "recursive");
    files(&["rm", "-r", "sales"]).await.assert(0, "Deleted BOT_SCRATCH_PATH/sales.\n");
}

#[tokio::test]
async fn a_server_takes_a_large_file_into_a_repository_and_refuses_one_that_is_too_large() {
    let (home, bot, data) = (Home::new(), unique(), pattern(5 << 20));
    let files = async |args: &[&str]| remote(&home, &[&["files"], args, &["--bot-id", &bot]].concat()).await;
    home.write("model.bin", &data);
    let upload = ["upload", "model.bin", "--repo-id", "default", "--to", "v1/", "--keep-existing"];
    files(&upload).await.assert(0, "Created BOT_REPOS_PATH/default/v1/model.bin (5242880 bytes).\n");
    files(&upload).await.assert(0, "Kept BOT_REPOS_PATH/default/v1/model.bin, which has the same bytes.\n");
    files(&["download", "BOT_REPOS_PATH/default/v1/model.bin", "-o", "copy"])
        .await
        .assert(0, "Saved copy (5242880 bytes).\n");
    assert!(fs::read(home.path().join("copy")).unwrap() == data);

    fs::File::create(home.path().join("model.bin")).unwrap().set_len(51 << 20).unwrap();
    files(&upload).await.assert_complains(2, "FILE_TOO_LARGE");
    files(&["download", "BOT_REPOS_PATH/default/v1/model.bin", "-o", "/dev/stdout"]).await.assert_complains(2, "cat");
    files(&["upload", "model.bin"]).await.assert_complains(2, "--thread-id");
}

#[tokio::test]
async fn a_run_brings_files_along_and_says_which_of_its_own_are_thrown_away() {
    let home = Home::new();
    home.write("data/sales.csv", "n\n1\n");
    home.write("notes/a.txt", "!");
    let code = "result = open('sales.csv').read() + open('notes/a.txt').read()\nopen('out.csv', 'w').close()";
    let args = ["run", "-c", code, "--file", "data/sales.csv", "--file", "notes"];
    let finished = remote(&home, &args).await;
    finished.assert(0, "\"n\\n1\\n!\"\n");
    assert_eq!(finished.stderr, "coilpen: threw away out.csv; pass --thread-id to keep what the code writes\n");
    assert_eq!(remote(&home, &[&args[..], &["--thread-id", &unique()]].concat()).await.stderr, "");

    remote(&home, &["run", "-c", "1", "--file", "absent.csv"]).await.assert_complains(2, "absent.csv");
    home.write("sales.csv", "");
    remote(&home, &[&args[..], &["--file", "sales.csv"]].concat()).await.assert_complains(2, "two of the files");
}

#[tokio::test]
async fn a_file_too_large_for_a_request_is_uploaded_first_if_there_is_a_thread() {
    let home = Home::new();
    fs::File::create(home.path().join("large")).unwrap().set_len(33 << 20).unwrap();
    let args = ["run", "-c", "import os\nresult = os.path.getsize('large') >> 20", "--file", "large"];
    remote(&home, &args).await.assert_complains(2, "pass --thread-id");
    remote(&home, &[&args[..], &["--thread-id", &unique()]].concat()).await.assert(0, "33\n");
}
