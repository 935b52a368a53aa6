//! What code leaves in its workspace never leads the executor out of it.

use coilpen_proto::v1::{ExecuteRequest, FileKind, InputFile, WorkspacePath, WriteOutcome};

use super::*;
use crate::{
    files::{Workspace, reason},
    harness::until,
};

on_every_host!(
    planted_links_lead_no_file_call_outside,
    planted_links_lead_neither_a_runs_preparation_nor_its_clean_up_outside,
    a_link_swapped_in_during_a_call_leads_nowhere,
    pipes_locked_modes_odd_names_and_deep_folders_are_handled,
);

async fn outside(host: &Host) -> PathBuf {
    let folder = host.folder().join("outside");
    host.control(&at("files.furnish", &folder)).await;
    folder
}

fn workspace_of(tenant: &Tenant) -> Workspace {
    Workspace::new(&tenant.client, "", "thread")
}

/// The control is the test's own read through the same links, which shows that on the host they do lead outside.
async fn planted_links_lead_no_file_call_outside(host: &Host) {
    let (tenant, folder, mark) = (host.tenant().await, outside(host).await, unique());
    let (workspace, before) = (workspace_of(&tenant), stamps(&folder));
    tenant.result(&at("planting.links", &folder)).await;
    workspace.put(&mark, "").await.unwrap();
    for path in ["to_file", "to_folder/secret", "climbing/secret", "tree/inner/to_folder/secret"] {
        assert_eq!(fs::read(host.find(&mark).with_file_name(path)).unwrap(), b"precious");
        assert_eq!(reason(workspace.get(path).await), "LINK_NOT_FOLLOWED");
    }

    assert_eq!(workspace.stat("to_file").await.unwrap().kind(), FileKind::Link);
    for (way, refusal) in [
        ("to_folder/", "LINK_NOT_FOLLOWED"),
        ("linked:", "REPOSITORY_NOT_FOUND"),
        ("default:.git/", "LINK_NOT_FOLLOWED"),
    ] {
        let secret = format!("{way}secret");
        assert_eq!(reason(workspace.stat(&secret).await), refusal);
        assert_eq!(reason(workspace.list(way, true, 0).await), refusal);
        assert_eq!(reason(workspace.put(&secret, "spoilt").await), refusal);
        assert_eq!(reason(workspace.put(&format!("{way}new/new"), "").await), refusal);
        assert_eq!(reason(workspace.delete(&secret, true).await), refusal);
    }
    assert_eq!(workspace.list("tree", true, 0).await.unwrap(), ["tree/inner", "tree/inner/to_folder"]);
    assert_eq!(workspace.put_unless_there("to_file", "precious").await, WriteOutcome::KeptDifferent);
    for path in ["to_file", "dangling", "apps:secret"] {
        workspace.put(path, "own").await.unwrap();
        assert_eq!(workspace.get(path).await.unwrap(), b"own");
    }
    for path in ["to_folder", "tree"] {
        workspace.delete(path, true).await.unwrap();
    }
    assert_eq!(stamps(&folder), before);
}

/// The links are those of the test above.
async fn planted_links_lead_neither_a_runs_preparation_nor_its_clean_up_outside(host: &Host) {
    let (tenant, folder, mark) = (host.tenant().await, outside(host).await, unique());
    let (plant, before) = (at("planting.links", &folder), stamps(&folder));
    let with_input = |path: &str, request| {
        let location = Some(WorkspacePath { path: path.into(), ..Default::default() });
        ExecuteRequest { files: vec![InputFile { location, data: "own".into() }], ..request }
    };
    let planted = tenant.run(&plant).await;
    assert!(planted.changed_files.iter().any(|file| file.display_path.ends_with("/to_folder")), "{planted:#?}");
    assert!(!planted.changed_files.iter().any(|file| file.display_path.ends_with("secret")), "{planted:#?}");

    let read = |path| Probe::new("planting.read").with("path", path);
    assert_eq!(result_of(&tenant.client.execute(with_input("input", read("input").request("thread"))).await), "own");
    let refused = tenant.client.execute(with_input("to_folder/secret", read("input").request("thread"))).await;
    assert_explained(&refused, Status::UserError, Cause::Exception, "None of the code ran");
    assert!(tenant.result(&read("child_runner.py")).await.as_str().unwrap().contains("class Job"));

    assert_eq!(result_of(&tenant.client.execute(with_input(&mark, plant.request(""))).await), "planted");
    until("the throwaway workspace is gone", || host.home.find(&mark).is_empty()).await;
    assert_eq!(stamps(&folder), before);
}

/// The control is that the calls do meet both the folder and the link.
async fn a_link_swapped_in_during_a_call_leads_nowhere(host: &Host) {
    let (tenant, folder, name) = (host.tenant().await, outside(host).await, process_name());
    let (workspace, before) = (workspace_of(&tenant), stamps(&folder));
    let (mut running, _) = tenant.start(&at("planting.swap", &folder).with("name", &*name), &name).await;
    let (mut rounds, mut met_folder, mut met_link) = (0, false, false);
    while rounds < 40 || !(met_folder && met_link) {
        match workspace.list("flip", true, 0).await {
            Ok(paths) => {
                assert!(!paths.contains(&"flip/to_move".to_owned()));
                met_folder = true;
            }
            refused => met_link |= reason(refused) == "LINK_NOT_FOLLOWED",
        }
        assert_ne!(workspace.get("flip/secret").await.ok().as_deref(), Some(&b"precious"[..]));
        let _ = (workspace.put("flip/secret", "own").await, workspace.delete("flip/to_remove", true).await);
        rounds += 1;
        assert!(rounds < 2000, "the calls never met both");
    }
    workspace.put("go", "").await.unwrap();
    assert_eq!(result_of(&running.finish().await), "swapped");
    assert_eq!(stamps(&folder), before);
}

async fn pipes_locked_modes_odd_names_and_deep_folders_are_handled(host: &Host) {
    let tenant = host.tenant().await;
    let (workspace, odd_name) = (workspace_of(&tenant), "caf\u{10FEE9}");
    let planted = tenant.run(&Probe::new("planting.oddities")).await;
    let changed: Vec<_> = planted.changed_files.iter().map(|file| &file.location.as_ref().unwrap().path).collect();
    assert_eq!(changed, [odd_name, "locked/file", "pipe"], "{planted:#?}");

    let listed = workspace.list("", true, 1).await.unwrap();
    assert_eq!(listed, [odd_name, "child_runner.py", "locked", "locked/file", "pipe"]);
    for path in [odd_name, "locked/file"] {
        assert_eq!(workspace.get(path).await.unwrap(), b"odd");
        serde_json::to_string(&workspace.stat(path).await.unwrap()).unwrap();
    }
    assert_eq!(reason(workspace.get("pipe").await), "NOT_A_FILE");
    assert_eq!(workspace.put_unless_there("pipe", "").await, WriteOutcome::KeptDifferent);
    assert_eq!(workspace.put("pipe", "").await.unwrap(), WriteOutcome::Replaced);
    workspace.delete("locked", true).await.unwrap();

    // Nesting this deep counts as over the quota, so the run may be stopped part-way.
    let nested = tenant.run(&Probe::new("planting.nest")).await;
    assert!(nested.warnings.iter().any(|warning| warning.code == "list_truncated"), "{nested:#?}");
    assert_eq!(workspace.list("d", true, 0).await.unwrap().len(), 127);
    workspace.delete("d", true).await.unwrap();
    workspace.put("again", "room").await.unwrap();
}
