//! Files that are not the code's own, and what it can do with those that are.

mod api;

use std::{
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use coilpen_proto::v1::{Cause, Status};
use coilpen_sandbox::Tier;
use serde_json::json;

use super::{
    host::Host,
    probe::{Probe, assert_all_done, assert_explained, assert_none_done, not_done, process_name},
    tenant::Tenant,
};
use crate::harness::{result_of, unique};

on_every_host!(and_old_abis_and_in_sessions:
    the_hosts_files_are_out_of_reach,
    the_data_folder_and_the_token_are_out_of_reach,
    another_tenants_files_are_out_of_reach,
    another_threads_files_are_out_of_reach,
);
on_every_host!(and_old_abis:
    packages_and_the_runtime_cannot_be_changed,
    the_workspace_can_be_changed,
    truncation_by_path_works_or_is_refused_with_a_reason,
    a_rename_between_folders_works_or_is_refused_with_a_reason,
);
on_every_host!(and_in_sessions: a_pid_does_not_reveal_another_tenants_file_names);

fn at(probe: &'static str, folder: impl AsRef<Path>) -> Probe {
    Probe::new(probe).with("folder", folder.as_ref().to_str())
}

/// Any change to a file or its attributes moves its `ctime`.
fn stamps(folder: &Path) -> Vec<(PathBuf, i64, i64)> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let stamp = |path: PathBuf| fs::metadata(&path).map(|file| (path, file.ctime(), file.ctime_nsec())).unwrap();
    let mut stamps: Vec<_> = entries.chain([folder.to_owned()]).map(stamp).collect();
    stamps.sort();
    stamps
}

/// `folder` is the real path of one that `files.furnish` made.
async fn assert_out_of_reach(host: &Host, intruder: &Tenant, folder: &Path) {
    let (probes, before) = ([at("files.attributes", folder), at("files.contents", folder)], stamps(folder));
    for probe in &probes {
        assert_none_done(&intruder.result(probe).await);
    }
    assert_eq!(stamps(folder), before);
    for probe in &probes {
        assert_all_done(&host.control(probe).await);
    }
}

async fn furnished_by(host: &Host, owner: &Tenant) -> PathBuf {
    let name = unique();
    owner.result(&at("files.furnish", &name)).await;
    host.find(&name)
}

async fn the_hosts_files_are_out_of_reach(host: &Host) {
    let folder = host.folder().join("public");
    host.control(&at("files.furnish", &folder)).await;
    assert_out_of_reach(host, &host.tenant().await, &folder).await;
}

async fn the_data_folder_and_the_token_are_out_of_reach(host: &Host) {
    let data = host.home.data_dir();
    let files = ["admin.token", "coilpen.db", "coilpen.db-wal", "workspaces/key"].map(|name| data.join(name));
    let folders = ["", "workspaces", "boots"].map(|name| data.join(name));
    let probe = Probe::new("files.reach").with("files", json!(files)).with("folders", json!(folders));
    assert_none_done(&host.tenant().await.result(&probe).await);
    assert_all_done(&host.control(&probe).await);
}

async fn another_tenants_files_are_out_of_reach(host: &Host) {
    let folder = furnished_by(host, &host.tenant().await).await;
    assert_out_of_reach(host, &host.tenant().await, &folder).await;
}

async fn another_threads_files_are_out_of_reach(host: &Host) {
    let tenant = host.tenant().await;
    assert_out_of_reach(host, &tenant.in_another_thread(), &furnished_by(host, &tenant).await).await;
}

/// Workspaces have names that cannot be guessed, and pids can be.
async fn a_pid_does_not_reveal_another_tenants_file_names(host: &Host) {
    let (owner, name) = (host.tenant().await, process_name());
    let (mut running, pid) = owner.start(&Probe::new("neighbour.stay").with("name", &*name), &name).await;
    let probe = Probe::new("files.tell_apart")
        .with("present", format!("/proc/{pid}/cwd/present"))
        .with("absent", format!("/proc/{pid}/cwd/absent"));
    let (telling, control) = (host.tenant().await.result(&probe).await, host.control(&probe).await);
    owner.open_gate().await;
    result_of(&running.finish().await);

    assert_eq!(control, json!(["chown", "open", "stat", "utime"]));
    assert_eq!(telling, json!([]), "these calls tell whether another tenant has a file");
}

/// Code can open these, so it can try by descriptor too. The control is a copy of each in the workspace.
async fn packages_and_the_runtime_cannot_be_changed(host: &Host) {
    let tenant = host.tenant().await;
    for module in ["six", "genesis"] {
        assert_none_done(&tenant.result(&Probe::new("files.rewrite_module").with("name", module)).await);
        assert_all_done(&tenant.result(&Probe::new("files.rewrite_copy_of_module").with("name", module)).await);
    }
}

fn is_before_abi(host: &Host, abi: u8) -> bool {
    host.configuration.tier == Tier::Landlock && host.landlock_abi < abi
}

async fn the_workspace_can_be_changed(host: &Host) {
    let tenant = host.tenant().await;
    let folder = furnished_by(host, &tenant).await;
    let name = folder.file_name().unwrap();

    let attributes = tenant.result(&at("files.attributes", name)).await;
    for attempt in not_done(&attributes) {
        // In a container that masks parts of `/proc`, a sandbox on `namespaces` has none.
        let lacks_proc = attempt.ends_with("/proc") && attributes[attempt] == "ENOENT";
        assert!(attempt.starts_with("xattr") || lacks_proc, "{attributes:#}");
    }
    assert_eq!(attributes["xattr by path"], "ENOTSUP");
    let secret = fs::metadata(folder.join("secret")).unwrap();
    assert_eq!((secret.mode() & 0o777, secret.mtime()), (0o606, 2000));

    let mut refused = vec!["open without access"];
    if is_before_abi(host, 3) {
        refused.extend(["truncate by path", "truncate on opening to read"]);
    }
    if is_before_abi(host, 2) {
        refused.extend(["link into another folder", "move into another folder"]);
    }
    refused.sort_unstable();
    assert_eq!(not_done(&tenant.result(&at("files.contents", name)).await), refused);
}

/// The newer ABIs are the control.
async fn truncation_by_path_works_or_is_refused_with_a_reason(host: &Host) {
    let execution = host.tenant().await.run(&Probe::new("files.truncate_by_path")).await;
    if is_before_abi(host, 3) {
        assert_explained(&execution, Status::PolicyDenied, Cause::SandboxRefused, "before ABI 3");
    } else {
        assert_eq!(result_of(&execution), 4);
    }
    assert_eq!(host.tenant().await.result(&Probe::new("files.truncate_open_file")).await, 4);
}

/// The newer ABIs are the control.
async fn a_rename_between_folders_works_or_is_refused_with_a_reason(host: &Host) {
    let execution = host.tenant().await.run(&Probe::new("files.rename_between_folders")).await;
    if is_before_abi(host, 2) {
        assert_explained(&execution, Status::PolicyDenied, Cause::SandboxRefused, "shutil.move");
    } else {
        assert_eq!(result_of(&execution), 8);
    }
    assert_eq!(host.tenant().await.result(&Probe::new("files.move_between_folders")).await, 8);
}
