//! A session gets a new sandbox when it asks, or when the last has ended, and is always told.

use super::*;
use crate::harness::assert_failed;

on_both_tiers!(a_restart_keeps_the_files_and_ends_everything_else, a_crash_is_reported_and_the_next_cell_starts_afresh);

async fn a_restart_keeps_the_files_and_ends_everything_else(site: &Site) {
    let (notebook, (leave_stray, name)) = (site.open().await, stray());
    notebook.printed(&format!("kept = open('note', 'w').write('still here')\n{leave_stray}")).await;
    let (mut running, queued) = (notebook.begin(cell(STAY)).await, notebook.queue("open('note', 'w')").await);
    assert!(is_running(&name));

    assert_eq!(notebook.restart("").await.restart_status, "restarted");
    assert!(!is_running(&name));
    let stopped = running.finish().await;
    assert_eq!(
        (stopped.status(), &*stopped.stdout, about(&stopped).variables_lost),
        (Status::Cancelled, "begun\n", true)
    );
    assert_eq!(about(&notebook.client.watch(&queued.id, None).await.finish().await).execution_status, "not_started");
    assert_replaced(&notebook, "restarted").await;
    assert_eq!(notebook.printed("!cat note").await, "still here");
}

#[tokio::test]
async fn a_restart_that_names_its_sandbox_happens_once() {
    let notebook = NAMESPACES.open().await;
    let first = &notebook.session.sandbox.as_ref().unwrap().id;
    let (one, two) = tokio::join!(notebook.restart(first), notebook.restart(first));
    let mut statuses = [one.restart_status, two.restart_status];
    statuses.sort();
    assert_eq!(statuses, ["not_restarted", "restarted"]);

    notebook.printed("kept = 7").await;
    let refused = notebook.restart(first).await;
    let failure = refused.failure.unwrap();
    assert_eq!(
        (&*refused.restart_status, failure.stage(), failure.cause()),
        ("not_restarted", Stage::Restart, Cause::SandboxGone)
    );
    assert_eq!(notebook.printed("print(kept)").await, "7");
}

async fn a_crash_is_reported_and_the_next_cell_starts_afresh(site: &Site) {
    let (notebook, (leave_stray, name)) = (site.open().await, stray());
    let crashed = notebook.run(&format!("{leave_stray}\nkept = print('so far')\nctypes.string_at(0)")).await;
    assert!(assert_failed(&crashed, Status::UserError, Cause::Crash).0.message.contains("SIGSEGV"));
    assert!(about(&crashed).variables_lost && crashed.stdout == "so far\n" && !is_running(&name), "{crashed:#?}");
    assert_eq!(about(&crashed).diagnostics.as_ref().unwrap().jupyter_api, "unreachable");
    assert_replaced(&notebook, "SIGSEGV").await;

    notebook.printed("import os, threading\nkept = threading.Timer(1, os._exit, [3]).start()").await;
    assert!(notebook.until_it_has_no_sandbox().await.contains("between cells"));
    assert_eq!(notebook.restart("").await.restart_status, "restarted");
}

#[tokio::test]
async fn an_idle_sandbox_ends_and_no_restart_makes_another() {
    let request = CreateSessionRequest { idle_timeout: seconds(2.0), ..Default::default() };
    let notebook = NAMESPACES.client().await.try_open(request).await.unwrap();
    assert_eq!(
        notebook.printed("import time\nkept = time.sleep(3)\n!echo busy is not idle | tee note").await,
        "busy is not idle"
    );
    assert!(notebook.until_it_has_no_sandbox().await.contains("no cell for 2 s"));
    let refused = notebook.restart("").await;
    assert_eq!((&*refused.restart_status, refused.session.unwrap().sandbox), ("not_restarted", None));
    assert_replaced(&notebook, "no cell for 2 s").await;
    assert_eq!(notebook.printed("!cat note").await, "busy is not idle");
}

#[tokio::test]
async fn a_sandbox_ends_at_its_age_even_in_a_cell() {
    let request = CreateSessionRequest { max_lifetime: seconds(3.0), ..Default::default() };
    let notebook = NAMESPACES.client().await.try_open(request).await.unwrap();
    let cut = notebook.send(undoable(STAY)).await;
    assert_failed(&cut, Status::ResourceLimit, Cause::SandboxGone);
    assert!(about(&cut).variables_lost && !about(&cut).rolled_back);
    assert_replaced(&notebook, "max_lifetime").await;
}
