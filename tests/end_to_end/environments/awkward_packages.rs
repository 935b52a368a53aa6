//! A package that misbehaves as it loads harms only the runs that need it.

use std::time::Duration;

use super::{index::Index, *};
use crate::harness::{Home, Server, assert_failed};

const BIRCH: &str = "import birch\nresult = birch.VERSION";

/// A server that preloads, with the environments `awkward` and `calm`.
async fn serve(home: &Home, tier: &str, package: &str) -> (Index, Server, Client) {
    let index = Index::start(home).await;
    let (server, client) = Server::small(home, &["--preload", "libraries", "--isolation-tier", tier]).await;
    create(&client, "awkward", &[package, "birch"]).await.unwrap();
    create(&client, "calm", &["birch"]).await.unwrap();
    (index, server, client)
}

async fn assert_others_are_unharmed(client: &Client) {
    assert!(run_until_preloaded(client, "calm", "birch", BIRCH).await.iter().all(|version| version == "1.0"));
    assert_eq!(client.result("import six\nresult = six.PY3").await, true);
}

fn briefly(code: &str) -> ExecuteRequest {
    ExecuteRequest { timeout: Some(Duration::from_secs(1).into()), ..within("awkward", code) }
}

on_both_tiers!(
    an_import_that_hangs_is_its_runs_timeout,
    an_import_that_crashes_is_its_runs_crash,
    an_import_that_starts_a_thread_has_it_in_every_run,
    a_pth_file_that_hangs_fails_only_its_own_environment,
);

async fn an_import_that_hangs_is_its_runs_timeout(tier: &str) {
    let home = Home::new();
    let (_index, _server, client) = serve(&home, tier, "hangs").await;
    for _ in 0..2 {
        assert_failed(&client.execute(briefly("import hangs")).await, Status::ResourceLimit, Cause::Timeout);
        assert_eq!(result_in(&client, "awkward", BIRCH).await, "1.0");
    }
    assert_others_are_unharmed(&client).await;
}

async fn an_import_that_crashes_is_its_runs_crash(tier: &str) {
    let home = Home::new();
    let (_index, _server, client) = serve(&home, tier, "crashes").await;
    for _ in 0..2 {
        assert_failed(&client.execute(within("awkward", "import crashes")).await, Status::UserError, Cause::Crash);
        run_until_preloaded(&client, "awkward", "birch", BIRCH).await;
    }
    assert_others_are_unharmed(&client).await;
}

async fn an_import_that_starts_a_thread_has_it_in_every_run(tier: &str) {
    let home = Home::new();
    let (_index, _server, client) = serve(&home, tier, "threads").await;
    for _ in 0..3 {
        assert_eq!(result_in(&client, "awkward", "import threads\nresult = threads.worker.is_alive()").await, true);
        // A family starts one zygote at a time, so by the end of this the one for `threads` has had its try.
        run_until_preloaded(&client, "awkward", "birch", BIRCH).await;
    }
    assert_others_are_unharmed(&client).await;
}

async fn a_pth_file_that_hangs_fails_only_its_own_environment(tier: &str) {
    let home = Home::new();
    let (_index, _server, client) = serve(&home, tier, "stalls").await;
    let mut stalled = client.stream(briefly("result = 1")).await;
    assert_others_are_unharmed(&client).await;
    assert_eq!(stalled.finish().await.failure.unwrap().outcome(), Outcome::NotStarted);

    update(&client, "awkward", &[], &["stalls"]).await.unwrap();
    assert_eq!(result_in(&client, "awkward", BIRCH).await, "1.0");
}
