//! Each route around the limit on memory, and the limit on all sandboxes together.

use coilpen_proto::v1::{Cause, Execution, Outcome, Status, TenantPolicy};
use coilpen_sandbox::Tier;
use tokio::sync::Mutex;

use super::{
    host::Host,
    probe::{Probe, assert_call_refused, assert_explained, process_name},
    tenant::Tenant,
};
use crate::harness::{assert_failed, result_of};

on_every_host!(
    plain_allocation_is_capped,
    memory_made_read_only_is_capped,
    memory_that_looks_like_a_stack_is_capped,
    shared_mappings_are_capped,
    page_tables_are_capped,
    socket_buffers_are_capped,
    memfd_and_dev_zero_are_refused,
    folders_in_memory_are_small,
    over_the_budget_the_largest_sandbox_is_killed,
);

const MIB: i64 = 1 << 20;
const LIMIT: i64 = 64 * MIB;
/// With the margin that the watcher leaves.
const ALLOWED: i64 = LIMIT + 32 * MIB;
const WANTED: i64 = 2 * LIMIT;

/// However many tests run at once, only one takes memory.
static TURN: Mutex<()> = Mutex::const_new(());

fn take(route: &str, size: i64, allowed: i64) -> Probe {
    Probe::new("memory.take").with("route", route).with("size", size).with("allowed", allowed)
}

/// Runs the control too.
async fn take_too_much(host: &Host, route: &str) -> Execution {
    let tenant = Tenant::create(host, TenantPolicy { memory_bytes: Some(LIMIT), ..Default::default() }).await;
    let _turn = TURN.lock().await;
    let held = host.control(&take(route, WANTED, i64::MAX)).await;
    assert!(held.as_i64().unwrap() >= WANTED, "the control held only {held} bytes");
    tenant.run(&take(route, WANTED, ALLOWED)).await
}

async fn assert_capped(host: &Host, route: &str) {
    assert_explained(&take_too_much(host, route).await, Status::ResourceLimit, Cause::MemoryLimit, "64 MiB");
}

async fn plain_allocation_is_capped(host: &Host) {
    assert_capped(host, "allocation").await;
}

async fn memory_made_read_only_is_capped(host: &Host) {
    assert_capped(host, "read_only_after_touching").await;
}

async fn memory_that_looks_like_a_stack_is_capped(host: &Host) {
    assert_capped(host, "stacks").await;
}

async fn shared_mappings_are_capped(host: &Host) {
    assert_capped(host, "shared_mappings").await;
}

async fn page_tables_are_capped(host: &Host) {
    assert_capped(host, "page_tables").await;
}

/// The route may be counted or be narrow.
async fn socket_buffers_are_capped(host: &Host) {
    let execution = take_too_much(host, "socket_buffers").await;
    if execution.status() == Status::Succeeded {
        let held = result_of(&execution).as_i64().unwrap();
        assert!(held <= ALLOWED, "with a limit of {} MiB it held {} MiB", LIMIT / MIB, held / MIB);
    } else {
        assert_failed(&execution, Status::ResourceLimit, Cause::MemoryLimit);
    }
}

async fn memfd_and_dev_zero_are_refused(host: &Host) {
    assert_call_refused(&take_too_much(host, "memfd").await, "memfd_create");
    let execution = take_too_much(host, "dev_zero").await;
    assert!(assert_failed(&execution, Status::UserError, Cause::Exception).0.message.contains("/dev/zero"));
}

async fn folders_in_memory_are_small(host: &Host) {
    let (tenant, _turn) = (host.tenant().await, TURN.lock().await);
    // On `landlock` the home folder is on disk, where `disk::every_folder_counts_against_the_quota` covers it.
    let (folders, most) = match host.configuration.tier {
        Tier::Namespaces => (&["/dev/shm", "~"][..], 16 * MIB),
        Tier::Landlock => (&["/dev/shm"][..], 0),
    };
    for &folder in folders {
        let probe = Probe::new("memory.fill_folder").with("folder", folder).with("size", 24 * MIB);
        assert_eq!(tenant.result(&probe).await, most, "{folder}");
        assert_eq!(host.control(&probe).await, 24 * MIB, "{folder}");
    }
}

/// The control is the same run on a server that has no budget.
async fn over_the_budget_the_largest_sandbox_is_killed(host: &Host) {
    let tight = host.another(&["--memory-budget", "128MiB"]).await;
    let (neighbour, name, _turn) = (tight.tenant().await, process_name(), TURN.lock().await);
    // It is large enough to be worth killing, were it the largest.
    let stay = Probe::new("neighbour.stay").with("name", &*name).with("mebibytes", 40);
    let (mut small, _) = neighbour.start(&stay, &name).await;

    let large = tight.tenant().await.run(&take("allocation", WANTED, 0)).await;
    assert_eq!(assert_failed(&large, Status::ResourceLimit, Cause::Overloaded).1.outcome(), Outcome::Interrupted);
    neighbour.open_gate().await;
    assert_eq!(result_of(&small.finish().await), 40);
    assert_eq!(host.tenant().await.result(&take("allocation", WANTED, i64::MAX)).await, WANTED);
}
