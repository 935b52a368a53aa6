use std::fs;

use coilpen_proto::v1::Context;
use coilpen_sandbox::{Host, Identity, Tier};
use tempfile::TempDir;

use super::*;
use crate::workspace::Workspaces;

fn workspace() -> (TempDir, Prepared) {
    let volume = tempfile::tempdir().unwrap();
    let host = Host { tier: Tier::Landlock, identity: Identity::Inherited, landlock_abi: 4 };
    let workspaces = Workspaces::open(&volume.path().join("workspaces"), volume.path().join("boot"), host).unwrap();
    let prepared = workspaces.prepare("t", &Context { thread_id: "c".into(), ..Context::default() }).unwrap();
    (volume, prepared)
}

fn listed(files: &[ChangedFile]) -> Vec<(&str, FileChange)> {
    files.iter().map(|file| (file.location.as_ref().unwrap().path.as_str(), file.change())).collect()
}

#[test]
fn a_write_that_leaves_the_size_and_the_stamp_as_they_were_is_seen() {
    let (_volume, prepared) = workspace();
    let path = prepared.scratch.path().join("a.txt");
    // Only a file that is under a tick old is hashed, and a busy machine may take longer than that.
    let mut snapshots = (0..1000).map(|_| {
        fs::write(&path, "one").unwrap();
        halves(&prepared).map(|half| half.surveyed(EFFORT))
    });
    let mut before = snapshots.find(|halves| !halves[0].digests.is_empty()).unwrap();
    assert_eq!(before[0].compare(&Survey::of(&prepared.scratch, EFFORT)), []);

    fs::write(&path, "two").unwrap();
    // As a coarse clock would have it.
    before[0].survey = Survey::of(&prepared.scratch, EFFORT);
    assert_eq!(listed(&Snapshot(Arc::new(before)).changes(EFFORT).0), [("a.txt", FileChange::Modified)]);
}

#[test]
fn a_huge_tree_hides_no_change_beside_it_and_none_is_invented_in_it() {
    let (_volume, prepared) = workspace();
    let at = |path: &str| prepared.scratch.path().join(path);
    fs::create_dir(at("huge")).unwrap();
    (0..100).for_each(|number| fs::write(at(&format!("huge/{number}")), "").unwrap());
    fs::write(at("old"), "").unwrap();
    let snapshot = Snapshot(Arc::new(halves(&prepared).map(|half| half.surveyed(30))));

    fs::remove_file(at("old")).unwrap();
    fs::write(at("new"), "").unwrap();
    for effort in [10, 60] {
        let (files, warning) = snapshot.changes(effort);
        assert_eq!(listed(&files), [("new", FileChange::Created), ("old", FileChange::Deleted)]);
        assert!(warning.unwrap().contains("too large to compare"));
    }
}
