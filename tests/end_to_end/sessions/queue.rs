//! Cells share their variables, and run in order.

use super::*;
use crate::harness::{assert_failed, assert_refused};

on_both_tiers!(variables_last_and_belong_to_one_session);

async fn variables_last_and_belong_to_one_session(site: &Site) {
    let (notebook, other) = (site.open().await, site.open().await);
    let first = notebook.run("rows = [1, 2, 3]\n_hidden = 0\ndef total(): return sum(rows)").await;
    let bound: Vec<_> = about(&first).variables.iter().map(|it| (&*it.name, &*it.r#type, &*it.shape)).collect();
    assert_eq!(bound, [("rows", "list", &[3][..]), ("total", "function", &[])]);
    assert_eq!((first.kind(), &*first.isolation_tier, sandbox_of(&first).is_new), (Kind::Cell, site.tier, true));

    for (code, error) in [("exit()", "SystemExit"), ("input()", "EOFError"), ("def (", "SyntaxError")] {
        let failed = notebook.run(code).await;
        assert_eq!(
            (&*failed.error.as_ref().unwrap().r#type, &*about(&failed).execution_status),
            (error, "python_error")
        );
        assert_eq!(about(&failed).diagnostics.as_ref().unwrap().jupyter_api, "reachable");
    }
    let last = notebook.run("print(total())").await;
    assert_eq!((&*last.stdout, about(&last).execution_count, about(&last).variables.len()), ("6\n", 5, 0));
    assert_eq!((&sandbox_of(&last).id, sandbox_of(&last).is_new), (&sandbox_of(&first).id, false));
    assert_eq!(other.run("rows").await.error.unwrap().r#type, "NameError");
}

#[tokio::test]
async fn queued_cells_run_in_order_and_a_cancelled_one_never_does() {
    let (notebook, gate) = (NAMESPACES.open().await, Gate::new());
    let first = notebook.queue(&format!("order = []\n{}", gate.wait())).await;
    gate.reached(&NAMESPACES.home).await;
    let mut queued = Vec::new();
    for number in 0..20 {
        queued.push(notebook.queue(&format!("order.append({number})")).await);
    }
    let session = notebook.get().await.unwrap();
    assert_eq!((session.state(), session.queued_cells), (SessionState::Busy, 20));
    assert_eq!((session.running_execution_id, &*about(&queued[0]).execution_status), (first.id, "queued"));

    let cancelled = notebook.client.cancel(&queued[7].id).await;
    assert_failed(&cancelled, Status::Cancelled, Cause::Cancelled);
    assert_eq!((&*about(&cancelled).execution_status, about(&cancelled).variables_lost), ("not_started", false));
    gate.open(&NAMESPACES.home).await;
    assert_eq!(notebook.printed("print(order == [n for n in range(20) if n != 7])").await, "True");
}

#[tokio::test]
async fn a_cell_that_is_sent_again_runs_once() {
    let (notebook, other, request_id) = (NAMESPACES.open().await, NAMESPACES.open().await, unique());
    notebook.printed("count = 0").await;
    let keyed = |code| RunCellRequest { request_id: request_id.clone(), ..cell(code) };
    let first = notebook.send(RunCellRequest { wait: seconds(0.0), ..keyed("count += 1") }).await;
    assert_eq!(notebook.send(keyed("count += 1")).await.id, first.id);
    assert_eq!(notebook.wait(None).await.execution, None, "the repeat has returned its end");
    assert_eq!(notebook.printed("print(count)").await, "1");

    let reused = notebook.try_send(keyed("count += 2")).await.unwrap_err();
    assert_eq!(coilpen_proto::status::reason_of(&reused).unwrap(), "REQUEST_ID_REUSED");
    assert_refused(other.try_send(keyed("count += 1")).await, reused.code());
}

#[tokio::test]
async fn a_cell_lists_the_files_that_it_changed() {
    let notebook = NAMESPACES.open().await;
    notebook.printed("for name in 'abc': open(name, 'w').close()").await;
    let execution = notebook.run("open('a', 'w').write('more')\n!rm b; echo new > 'd é'").await;
    let mut changes: Vec<_> =
        execution.changed_files.iter().map(|file| (&*file.location.as_ref().unwrap().path, file.change())).collect();
    changes.sort();
    assert_eq!(changes, [("a", FileChange::Modified), ("b", FileChange::Deleted), ("d é", FileChange::Created)]);
}
