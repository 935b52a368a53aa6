//! Each route around a tenant's quota, and what is left to a tenant that has no room.
//!
//! Where a tenant is left with no room, the control is the same run by a tenant with the standard quota.

use coilpen_proto::v1::{Cause, Status, TenantPolicy};
use serde_json::json;

use super::{
    host::Host,
    probe::{Probe, assert_explained},
    tenant::Tenant,
};
use crate::harness::assert_failed;

on_every_host!(
    every_folder_counts_against_the_quota,
    deleted_files_count_against_the_quota,
    a_thread_cannot_hold_files_in_a_table_of_its_own,
    files_held_by_a_socket_count_against_the_quota,
    nesting_hides_nothing_from_the_quota,
);
on_every_host!(and_old_abis:
    a_tenant_out_of_space_can_only_read_and_delete,
    a_tenant_out_of_inodes_can_only_read_and_delete,
);
on_every_host!(the_volumes_reserve_is_kept_free);

/// The probes take 24 MiB, or 600 inodes.
async fn small_tenant(host: &Host) -> Tenant {
    Tenant::create(host, TenantPolicy { disk_bytes: Some(8 << 20), inodes: Some(400), ..Default::default() }).await
}

fn take(route: &str) -> Probe {
    Probe::new("disk.take").with("route", route).with("linger", false)
}

/// Stays for long enough to be caught.
fn take_and_stay(route: &str) -> Probe {
    take(route).with("linger", true)
}

async fn assert_stopped(host: &Host, route: &str) {
    assert_eq!(host.control(&take(route)).await, "taken");
    assert_failed(&small_tenant(host).await.run(&take_and_stay(route)).await, Status::ResourceLimit, Cause::DiskLimit);
}

async fn every_folder_counts_against_the_quota(host: &Host) {
    for route in ["git", "home", "locked_folder"] {
        assert_stopped(host, route).await;
    }
}

async fn deleted_files_count_against_the_quota(host: &Host) {
    for route in ["deleted_and_open", "deleted_and_mapped"] {
        assert_stopped(host, route).await;
    }
}

/// The route may be counted or be closed.
async fn files_held_by_a_socket_count_against_the_quota(host: &Host) {
    assert_eq!(host.control(&take("deleted_and_in_flight")).await, "taken");
    let execution = small_tenant(host).await.run(&take_and_stay("deleted_and_in_flight")).await;
    let cause = execution.failure.as_ref().map(|failure| failure.cause());
    assert!(matches!(cause, Some(Cause::DiskLimit | Cause::SandboxRefused)), "it kept 24 MiB of 8: {execution:#?}");
}

async fn a_thread_cannot_hold_files_in_a_table_of_its_own(host: &Host) {
    assert_eq!(host.control(&take("deleted_in_a_private_table")).await, "taken");
    let execution = small_tenant(host).await.run(&take_and_stay("deleted_in_a_private_table")).await;
    assert_explained(&execution, Status::PolicyDenied, Cause::SandboxRefused, "`close_range`");
}

async fn nesting_hides_nothing_from_the_quota(host: &Host) {
    assert_stopped(host, "deep_folders").await;
}

async fn assert_can_only_read_and_delete(tenant: &Tenant, why: &str) {
    for write in ["disk.write_note", "disk.append_to_note", "disk.make_folder"] {
        assert_explained(&tenant.run(&Probe::new(write)).await, Status::ResourceLimit, Cause::DiskLimit, why);
    }
    assert_eq!(tenant.result(&Probe::new("disk.read_note")).await, "kept");
    assert_eq!(tenant.result(&Probe::new("disk.delete_everything")).await, json!([]));
}

async fn assert_recovers_from(host: &Host, route: &str) {
    let tenant = small_tenant(host).await;
    tenant.result(&Probe::new("disk.write_note")).await;
    assert_explained(&tenant.run(&take_and_stay(route)).await, Status::ResourceLimit, Cause::DiskLimit, "quota");
    assert_eq!(host.tenant().await.result(&take(route)).await, "taken");

    assert_can_only_read_and_delete(&tenant, "quota").await;
    assert_eq!(tenant.result(&Probe::new("disk.write_note")).await, 4);
}

async fn a_tenant_out_of_space_can_only_read_and_delete(host: &Host) {
    assert_recovers_from(host, "files").await;
}

async fn a_tenant_out_of_inodes_can_only_read_and_delete(host: &Host) {
    assert_recovers_from(host, "empty_files").await;
}

/// No volume has this much to spare. The control is the write before the reserve is raised.
async fn the_volumes_reserve_is_kept_free(host: &Host) {
    let roomy = host.another(&[]).await;
    let tenant = roomy.tenant().await;
    assert_eq!(tenant.result(&Probe::new("disk.write_note")).await, 4);

    let full = roomy.restart(host.configuration, &["--disk-reserve", "1000PiB"]).await;
    assert_can_only_read_and_delete(&tenant.on(&full), "volume").await;
}
