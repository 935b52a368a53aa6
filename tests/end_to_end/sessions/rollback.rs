//! `rollback_on_failure`.

use super::*;
use crate::harness::assert_failed;

on_both_tiers!(
    every_kind_of_failure_is_undone_one_after_another,
    a_rollback_ends_the_cells_processes_and_spares_older_ones,
    a_cell_may_replace_most_of_the_sessions_memory,
);

const SEGFAULT: &str = "import ctypes\nctypes.string_at(0)";

async fn every_kind_of_failure_is_undone_one_after_another(site: &Site) {
    let notebook = site.open_small().await;
    let first = notebook.run(&format!("{}\nkept = [1]", include_str!("hoard.py"))).await;
    for (code, deadline, status, cause, words) in [
        ("1 / 0", None, Status::UserError, Cause::Exception, "division"),
        (SEGFAULT, None, Status::UserError, Cause::Crash, "SIGSEGV"),
        ("os._exit(3)", None, Status::UserError, Cause::ExitCode, "3"),
        ("os._exit(0)", None, Status::UserError, Cause::ExitCode, "exited"),
        ("sum(range(10 ** 13))", seconds(2.0), Status::ResourceLimit, Cause::Timeout, "2 s"),
        ("while True: kept.append(b'x' * (16 << 20))", None, Status::ResourceLimit, Cause::MemoryLimit, ""),
        // Within twice the limit, and it ends by itself.
        ("hoard(3, 120); settle(3)", None, Status::ResourceLimit, Cause::MemoryLimit, ""),
        ("hoard(5, 120); time.sleep(600)", None, Status::ResourceLimit, Cause::MemoryLimit, ""),
    ] {
        let failed =
            notebook.send(RunCellRequest { deadline, ..undoable(&format!("kept.append(2)\nnew = 1\n{code}")) }).await;
        let (error, failure) = assert_failed(&failed, status, cause);
        assert!(error.message.contains(words) && failure.next_steps[0].contains("Only memory"), "{failed:#?}");
        assert!(about(&failed).rolled_back && about(&failed).variables.is_empty(), "{failed:#?}");
        assert!(failed.warnings.iter().all(|warning| warning.code != "processes_disowned"), "{failed:#?}");
        let next = notebook.run("print(kept, 'new' in dir())").await;
        assert_eq!((&*next.stdout, &sandbox_of(&next).id), ("[1] False\n", &sandbox_of(&first).id), "{code}");
    }
    assert!(!about(&notebook.send(undoable("kept.append(3)")).await).rolled_back);
    let mut running = notebook.begin(undoable(&format!("kept.clear()\n{STAY}"))).await;
    notebook.interrupt("").await;
    assert!(about(&running.finish().await).rolled_back);
    assert_eq!(notebook.printed("print(kept)").await, "[1, 3]");

    let crashed = notebook.run(SEGFAULT).await;
    assert!(assert_failed(&crashed, Status::UserError, Cause::Crash).0.message.contains("SIGSEGV"));
    assert_replaced(&notebook, "SIGSEGV").await;
}

async fn a_rollback_ends_the_cells_processes_and_spares_older_ones(site: &Site) {
    let (notebook, (leave_elder, elder), (leave_younger, younger)) = (site.open().await, stray(), stray());
    notebook.printed(&leave_elder).await;
    let failed =
        notebook.send(undoable(&format!("{leave_younger}\n!echo written > note\nprint('so far')\n1 / 0"))).await;
    assert_eq!((&*failed.stdout, failed.changed_files.len()), ("so far\n", 1));
    assert_eq!((is_running(&elder), is_running(&younger)), (true, false));
    assert!(failed.warnings.iter().any(|warning| warning.code == "processes_disowned"), "{failed:#?}");
    assert_eq!(notebook.printed("!cat note").await, "written");
    notebook.delete().await;
    assert!(!is_running(&elder));
}

/// With its checkpoint it then holds more than its limit.
async fn a_cell_may_replace_most_of_the_sessions_memory(site: &Site) {
    let notebook = site.open_small().await;
    notebook.printed("import time\nkept = bytearray(b'x') * (150 << 20)").await;
    for round in 0..3 {
        let rewritten = notebook.send(undoable(&format!("kept[::4096] = bytes([{round}]) * (150 << 8)"))).await;
        assert_eq!(rewritten.status(), Status::Succeeded, "{rewritten:#?}");
        assert_eq!(notebook.printed("print(kept[0])").await, round.to_string());
    }
}

async fn assert_not_run(notebook: &Notebook, status: Status, cause: Cause, words: &str) {
    notebook.printed("kept = 1").await;
    let refused = notebook.send(undoable("kept = 2")).await;
    let (error, failure) = assert_failed(&refused, status, cause);
    assert!(error.message.contains(words), "{error:?}");
    assert_eq!((failure.stage(), &*about(&refused).execution_status), (Stage::Checkpoint, "not_started"));
    assert_eq!(notebook.printed("print(kept)").await, "1");
}

/// `make test-forks` tries the real libraries.
#[tokio::test]
async fn it_is_refused_once_a_library_that_a_fork_breaks_is_imported() {
    let notebook = NAMESPACES.open().await;
    notebook.printed("!touch polars.py\nimport polars").await;
    assert_not_run(&notebook, Status::UserError, Cause::NoCheckpoint, "polars").await;
}

#[tokio::test]
async fn it_is_refused_if_the_memory_cannot_be_reserved() {
    let client = NAMESPACES.tenant(TenantPolicy { memory_bytes: Some(4 << 40), ..Default::default() }).await;
    assert_not_run(&client.open().await, Status::ResourceLimit, Cause::Overloaded, "cannot spare").await;
}
