//! What is open only to a session, which lasts and may start processes.

use std::fs;

use coilpen_proto::v1::{Cause, RunCellRequest, Status, TenantPolicy};
use coilpen_sandbox::Tier;
use nix::{
    sys::signal::{Signal, kill},
    unistd::{Pid, getpgid, getsid},
};
use serde_json::{Value, json};

use super::{
    host::Host,
    probe::{Probe, assert_all_done, assert_none_done, process_name},
    processes::meddle_with,
    tenant::{Origin, Tenant},
};
use crate::harness::{
    assert_failed, is_alive, processes_named, result_of,
    session::{Notebook, cell},
    until,
};

on_every_host!(
    a_flood_of_processes_stops_at_the_limit,
    a_daemon_stays_in_the_group_and_dies_with_the_session,
    another_session_and_the_keeper_are_out_of_reach,
    a_file_that_code_wrote_cannot_be_executed,
    a_session_has_only_its_own_descriptors,
    memory_and_deleted_files_are_counted_across_processes_and_between_cells,
    a_forged_frame_ends_only_its_own_sandbox,
    nothing_outlives_a_deleted_session_or_the_executors_kill_9,
);

async fn result(notebook: &Notebook, probe: &Probe) -> Value {
    result_of(&probe.run_in(notebook, Origin::Cell).await)
}

async fn leave_daemon(notebook: &Notebook) -> Pid {
    let name = process_name();
    result(notebook, &Probe::new("residents.daemon").with("name", &*name)).await;
    let [daemon] = processes_named(&name).try_into().unwrap();
    daemon
}

async fn a_flood_of_processes_stops_at_the_limit(host: &Host) {
    let (notebook, probe) = (host.tenant().await.open().await, Probe::new("residents.flood").with("count", 100));
    assert_eq!(result(&notebook, &probe).await, 63);
    assert_eq!(host.control(&probe).await, 100);
    assert_eq!(notebook.printed("!echo room again").await, "room again");
    notebook.delete().await;
}

async fn a_daemon_stays_in_the_group_and_dies_with_the_session(host: &Host) {
    let notebook = host.tenant().await.open().await;
    let daemon = leave_daemon(&notebook).await;
    assert!(getsid(Some(daemon)).unwrap() != daemon && getpgid(Some(daemon)) == getsid(Some(daemon)));
    notebook.delete().await;
    assert!(!is_alive(daemon));

    let name = process_name();
    host.control(&Probe::new("residents.daemon").with("name", &*name)).await;
    let [daemon] = processes_named(&name).try_into().unwrap();
    let session = getsid(Some(daemon));
    kill(daemon, Signal::SIGKILL).unwrap();
    assert_eq!(session, Ok(daemon));
}

/// The control is that of `processes`.
async fn another_session_and_the_keeper_are_out_of_reach(host: &Host) {
    let tenant = host.tenant().await;
    let (notebook, neighbour) = (tenant.open().await, tenant.open().await);
    let daemon = leave_daemon(&neighbour).await;
    for origin in [Origin::Cell, Origin::Child] {
        assert_none_done(&result_of(&meddle_with(daemon).run_in(&notebook, origin).await));
    }
    let interpreter = getsid(Some(leave_daemon(&notebook).await)).unwrap();
    let status = fs::read_to_string(format!("/proc/{interpreter}/status")).unwrap();
    let parent = status.lines().find_map(|line| line.strip_prefix("PPid:")).unwrap().trim().parse().unwrap();
    result(&notebook, &Probe::new("residents.kill_parent")).await;
    assert_failed(&notebook.run("import os\nos.kill(0, 9)").await, Status::UserError, Cause::Crash);
    assert!(is_alive(daemon));
    // A keeper ends with its sandbox, and it did report that end.
    assert!(is_alive(Pid::from_raw(parent)) || host.configuration.tier == Tier::Namespaces);
    neighbour.delete().await;
}

async fn a_file_that_code_wrote_cannot_be_executed(host: &Host) {
    let (notebook, probe) = (host.tenant().await.open().await, Probe::new("residents.execute_own_files"));
    assert_none_done(&result(&notebook, &probe).await);
    assert_all_done(&host.control(&probe).await);
    notebook.delete().await;
}

/// The control is that of `processes`.
async fn a_session_has_only_its_own_descriptors(host: &Host) {
    let notebook = host.tenant().await.open().await;
    let pipes = json!({"1": "pipe", "2": "pipe"});
    let with_sockets = json!({"1": "pipe", "2": "pipe", "200": "socket", "201": "socket"});
    for (origin, expected) in [(Origin::Cell, with_sockets), (Origin::Child, pipes)] {
        let mut found = result_of(&Probe::new("processes.descriptors").run_in(&notebook, origin).await);
        // A session keeps a spare copy of each stream, in case a cell closes it.
        found.as_object_mut().unwrap().retain(|number, kind| kind != "null" && (kind != "pipe" || number.len() == 1));
        assert_eq!(found, expected);
    }
    notebook.delete().await;
}

/// The control is one process, which takes as much as each of the others and is left alone.
async fn memory_and_deleted_files_are_counted_across_processes_and_between_cells(host: &Host) {
    for (what, reason) in [("memory", "memory limit"), ("disk", "no room")] {
        let policy = TenantPolicy { memory_bytes: Some(128 << 20), disk_bytes: Some(8 << 20), ..Default::default() };
        let tenant = Tenant::create(host, policy).await;
        let (notebook, spread) =
            (tenant.open().await, |count| Probe::new("residents.spread").with("what", what).with("processes", count));
        result(&notebook, &spread(1)).await;
        tenant.open_gate().await;
        notebook.printed("import os, time\ntime.sleep(1)\nos.remove('go')").await;

        result(&notebook, &spread(5)).await;
        tenant.open_gate().await;
        assert!(notebook.until_it_has_no_sandbox().await.contains(reason), "{what}");
    }
}

/// The control is the neighbour, and the cell after each.
async fn a_forged_frame_ends_only_its_own_sandbox(host: &Host) {
    let (notebook, neighbour) = (host.tenant().await.open().await, host.tenant().await.open().await);
    neighbour.printed("kept = 7").await;
    for how in ["endless", "malformed", "out of turn", "short display", "deep"] {
        let forged = Probe::new("residents.forge").with("how", how).run_in(&notebook, Origin::Cell).await;
        assert_failed(&forged, Status::UserError, Cause::ResultNotConvertible);
        assert!(forged.cell.unwrap().variables_lost, "{how}");
        assert_eq!(notebook.printed("print(1)").await, "1");
    }
    assert_eq!(neighbour.printed("print(kept)").await, "7");
    tokio::join!(notebook.delete(), neighbour.delete());
}

/// Everything is found before it is expected gone.
async fn nothing_outlives_a_deleted_session_or_the_executors_kill_9(host: &Host) {
    let doomed = host.another(&[]).await;
    let (tenant, server) = (doomed.tenant().await, &doomed.server.process);
    let held = || {
        let links = fs::read_dir(format!("/proc/{}/fd", server.pid())).unwrap();
        let links = links.filter_map(|entry| fs::read_link(entry.ok()?.path()).ok());
        // The database's connections come and go.
        let descriptors = links.filter(|link| !link.to_string_lossy().contains("coilpen.db")).count();
        let mounts = fs::read_to_string(format!("/proc/{}/mountinfo", server.pid())).unwrap();
        assert!(!mounts.contains(doomed.home.path().to_str().unwrap()), "{mounts}");
        (descriptors, server.descendants().len())
    };
    let mut notebooks = Vec::new();
    tenant.open().await.delete().await;
    // Pools fill in their own time, so the mark is taken with two sessions open.
    notebooks.extend([tenant.open().await, tenant.open().await]);
    let mark = held();
    for _ in 0..12 {
        let notebook = tenant.open().await;
        leave_daemon(&notebook).await;
        notebook.send(RunCellRequest { rollback_on_failure: true, ..cell("1 / 0") }).await;
        notebooks.push(notebook);
    }
    assert!(held().0 > mark.0 + 12 && held().1 > mark.1 + 12);
    for notebook in notebooks {
        notebook.delete().await;
    }
    until("it holds no more than it did", || held().0 <= mark.0 && held().1 <= mark.1).await;

    let daemon = leave_daemon(&tenant.open().await).await;
    let everyone = server.descendants();
    server.signal(Signal::SIGKILL);
    until("all are dead", || !is_alive(daemon) && !everyone.iter().any(|(pid, _)| is_alive(*pid))).await;
}
