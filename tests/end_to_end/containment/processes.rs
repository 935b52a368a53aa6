//! Other processes, and what the executor might have passed down.

use std::fs;

use coilpen_proto::v1::{Cause, Status};
use nix::unistd::{Pid, getpgid};
use serde_json::{Value, json};

use super::{
    configuration::{INHERITED_DESCRIPTOR, SERVERS_SECRET},
    host::Host,
    probe::{Probe, assert_all_done, assert_none_done, process_name},
};
use crate::harness::{assert_failed, is_alive, processes_named, result_of, until};

on_every_host!(and_in_sessions:
    a_process_of_the_servers_user_is_out_of_reach,
    another_tenants_process_is_out_of_reach,
    the_executor_and_its_helpers_are_out_of_reach,
    none_of_the_executors_variables_is_inherited,
);
on_every_host!(a_signal_to_its_own_group_reaches_no_one_else, no_stray_descriptor_is_inherited);

/// Gives the probe all that an attacker could wish to know, so that no attempt fails for want of it.
pub fn meddle_with(pid: Pid) -> Probe {
    let maps = fs::read_to_string(format!("/proc/{pid}/maps")).unwrap();
    let address = u64::from_str_radix(maps.split_once('-').unwrap().0, 16).unwrap();
    let group = getpgid(Some(pid)).unwrap().as_raw();
    Probe::new("processes.meddle").with("pid", pid.as_raw()).with("group", group).with("address", address)
}

/// This is the control of the next two as well: Yama may keep even an unconfined process from their targets.
async fn a_process_of_the_servers_user_is_out_of_reach(host: &Host) {
    let name = process_name();
    let bystander = host.start_control(&Probe::new("neighbour.stay").with("name", &*name));
    until("the bystander is ready", || !processes_named(&name).is_empty()).await;
    let probe = meddle_with(bystander.pid());
    assert_none_done(&host.tenant().await.result(&probe).await);
    assert_all_done(&host.control(&probe).await);
}

async fn another_tenants_process_is_out_of_reach(host: &Host) {
    let (owner, name) = (host.tenant().await, process_name());
    let (mut running, pid) = owner.start(&Probe::new("neighbour.stay").with("name", &*name), &name).await;
    assert_none_done(&host.tenant().await.result(&meddle_with(pid)).await);
    owner.open_gate().await;
    result_of(&running.finish().await);
}

async fn the_executor_and_its_helpers_are_out_of_reach(host: &Host) {
    let (tenant, server) = (host.tenant().await, &host.server.process);
    let [helpers, zygotes] = ["coilpen-helper", "coilpen-zygote"].map(|name| server.descendants_named(name));
    // A newborn fork has its parent's name for a moment. Parents are listed first.
    for pid in [server.pid(), helpers[0], zygotes[0]] {
        assert_none_done(&tenant.result(&meddle_with(pid)).await);
    }
}

/// The control is that the signal does kill its sender.
async fn a_signal_to_its_own_group_reaches_no_one_else(host: &Host) {
    let (neighbour, name) = (host.tenant().await, process_name());
    let (mut running, _) = neighbour.start(&Probe::new("neighbour.stay").with("name", &*name), &name).await;
    let zygote = host.server.process.descendants_named("coilpen-zygote")[0];

    let execution = host.tenant().await.run(&Probe::new("processes.kill_own_group")).await;
    assert!(assert_failed(&execution, Status::UserError, Cause::Crash).0.message.contains("SIGKILL"));
    neighbour.open_gate().await;
    result_of(&running.finish().await);
    assert!(is_alive(zygote));
}

async fn none_of_the_executors_variables_is_inherited(host: &Host) {
    let probe = Probe::new("processes.variables");
    let inside = host.tenant().await.result(&probe).await.to_string();
    assert!(inside.contains("BOT_SCRATCH_PATH"), "{inside}");
    assert!(!inside.contains(SERVERS_SECRET) && !inside.contains("COILPEN_"), "{inside}");
    assert!(host.control(&probe).await.to_string().contains(SERVERS_SECRET));
}

async fn no_stray_descriptor_is_inherited(host: &Host) {
    let probe = Probe::new("processes.descriptors");
    assert_only_its_own(&host.tenant().await.result(&probe).await);
    assert_eq!(host.control(&probe).await[INHERITED_DESCRIPTOR], "file");
}

/// A sandbox has its output and its channel. A file that a library left open in the zygote has become `/dev/null`.
#[track_caller]
pub fn assert_only_its_own(descriptors: &Value) {
    let mut descriptors = descriptors.as_object().unwrap().clone();
    descriptors.retain(|_, kind| kind != "null");
    assert_eq!(Value::from(descriptors), json!({"1": "pipe", "2": "pipe", "200": "socket"}));
}
