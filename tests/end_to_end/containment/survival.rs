//! Code that tries to outlive its run.
//!
//! The first test's control shows that a process which detaches itself does live on here, and is found by its name.
//! The others find their process alive before they expect it gone.

use coilpen_proto::v1::Status;
use nix::sys::signal::{Signal, kill};

use super::{
    host::Host,
    probe::{Probe, process_name},
};
use crate::harness::{is_alive, processes_named, until};

on_every_host!(
    a_double_fork_leaves_nothing_behind,
    code_that_detaches_itself_dies_with_its_run,
    code_does_not_run_on_after_its_report,
    code_does_not_run_on_without_its_first_thread,
    nothing_outlives_the_executors_kill_9,
);

async fn until_gone(name: &str) {
    until("the code is dead", || processes_named(name).is_empty()).await;
}

async fn a_double_fork_leaves_nothing_behind(host: &Host) {
    let name = process_name();
    let probe = Probe::new("survival.as_a_daemon").with("name", &*name);
    host.tenant().await.result(&probe).await;
    until_gone(&name).await;

    host.control(&probe).await;
    let [daemon] = processes_named(&name).try_into().unwrap();
    kill(daemon, Signal::SIGKILL).unwrap();
}

async fn code_that_detaches_itself_dies_with_its_run(host: &Host) {
    let (tenant, name) = (host.tenant().await, process_name());
    let (running, _) = tenant.start(&Probe::new("survival.stubbornly").with("name", &*name), &name).await;
    assert_eq!(tenant.cancel(&running).await.status(), Status::Cancelled);
    until_gone(&name).await;
}

/// The probe would wait for ever, and the run must end before its timeout.
async fn assert_ends_as(host: &Host, probe: &'static str, status: Status) {
    let (tenant, name) = (host.tenant().await, process_name());
    let (mut running, _) = tenant.start(&Probe::new(probe).with("name", &*name), &name).await;
    tenant.open_gate().await;
    let execution = running.finish().await;
    assert_eq!(execution.status(), status, "{execution:#?}");
    until_gone(&name).await;
}

async fn code_does_not_run_on_after_its_report(host: &Host) {
    assert_ends_as(host, "survival.after_reporting", Status::Succeeded).await;
}

async fn code_does_not_run_on_without_its_first_thread(host: &Host) {
    assert_ends_as(host, "survival.without_the_first_thread", Status::UserError).await;
}

async fn nothing_outlives_the_executors_kill_9(host: &Host) {
    let (doomed, name) = (host.another(&[]).await, process_name());
    // The helper finds its children in `/proc`, where this name is neither UTF-8 nor one line.
    let probe = Probe::new("survival.stubbornly").with("name", format!("{name}\u{ff}\n) 1"));
    let (_running, pid) = doomed.tenant().await.start(&probe, &name).await;
    let everyone = doomed.server.process.descendants();
    assert!(everyone.iter().any(|(descendant, _)| *descendant == pid), "{everyone:?}");

    doomed.server.process.signal(Signal::SIGKILL);
    until("all are dead", || !everyone.iter().any(|(pid, _)| is_alive(*pid))).await;
}
