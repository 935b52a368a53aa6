//! Goes through the volume's workspaces in order of path, a page at a time. Everything here blocks.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
    time::{Duration, Instant, SystemTime},
};

use coilpen_proto::{
    internal::{SweepWorkspacesRequest, SweepWorkspacesResponse},
    time::to_std,
};

use super::spills;
use crate::{
    Shared,
    error::{OnPath, Result},
    workspace::{Claim, lasting_folders},
};

const MOST_FOLDERS: usize = 20_000;
/// A page cannot be cancelled, so this is how long a sweep may hold up a stop.
const PAGE_TIME: Duration = Duration::from_secs(5);

pub(super) fn page(shared: &Shared, request: &SweepWorkspacesRequest) -> Result<SweepWorkspacesResponse> {
    let root = shared.workspaces.root();
    let folders = first_after(root, Path::new(&request.page_token), MOST_FOLDERS)?;
    let (began, mut swept) = (Instant::now(), SweepWorkspacesResponse::default());
    for (count, folder) in (1..).zip(folders) {
        if let Err(error) = sweep_one(shared, &root.join(&folder), request, &mut swept) {
            tracing::warn!(%error, "a workspace was left for the next sweep");
        }
        if count == MOST_FOLDERS || began.elapsed() > PAGE_TIME {
            swept.next_page_token = folder.to_string_lossy().into_owned();
            break;
        }
    }
    Ok(swept)
}

/// The first `git` and `scratch` folders that come after this one, relative to `root`.
fn first_after(root: &Path, after: &Path, limit: usize) -> Result<BTreeSet<PathBuf>> {
    let homes = fs::read_dir(root).on("list", root)?.flatten().map(|entry| entry.file_name());
    let homes: BTreeSet<_> = homes.filter(|home| after.iter().next().is_none_or(|last| **home >= *last)).collect();
    let mut first = BTreeSet::new();
    for home in homes {
        for folder in lasting_folders(&root.join(home)) {
            first.extend(folder.strip_prefix(root).ok().filter(|&folder| folder > after).map(Path::to_owned));
            if first.len() > limit {
                first.pop_last();
            }
        }
        if first.len() == limit {
            break;
        }
    }
    Ok(first)
}

fn sweep_one(
    shared: &Shared,
    folder: &Path,
    request: &SweepWorkspacesRequest,
    swept: &mut SweepWorkspacesResponse,
) -> Result<()> {
    let Some(base) = folder.parent() else { return Ok(()) };
    let (idle_limit, spill_age, count) = if folder.ends_with("git") {
        (request.repositories_age, request.spill_age, &mut swept.bots)
    } else {
        (request.scratch_age, None, &mut swept.threads)
    };
    // With no limit, only what an earlier removal left is due.
    let due = Claim::try_take(base)?.filter(|claim| claim.idle() >= idle_limit.map_or(Duration::MAX, to_std));
    if let Some(claim) = due {
        let removed = claim.remove();
        shared.disk.remeasure(base);
        *count += removed.map(|()| 1)?;
    } else if let Some(before) = spill_age.and_then(|age| SystemTime::now().checked_sub(to_std(age))) {
        // It needs no claim, and the bots that make the most spills are never idle.
        let removed = spills::remove_older(folder, before);
        if removed > 0 {
            shared.disk.remeasure(base);
        }
        swept.spills += removed;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pages_of_any_size_visit_each_workspace_once() {
        let volume = tempfile::tempdir().unwrap();
        let all = ["a/bots/1/git", "a/bots/2/git", "a/threads/1/scratch", "b/threads/1/scratch", "z/bots/1/git"];
        all.iter().for_each(|folder| fs::create_dir_all(volume.path().join(folder)).unwrap());
        fs::write(volume.path().join("key"), "").unwrap();
        for limit in 1..=all.len() + 1 {
            let mut seen: Vec<PathBuf> = Vec::new();
            loop {
                let page = first_after(volume.path(), seen.last().map_or(Path::new(""), |last| last), limit).unwrap();
                assert_eq!(page.len(), limit.min(all.len() - seen.len()));
                if page.is_empty() {
                    break;
                }
                seen.extend(page);
            }
            assert_eq!(seen, all.map(PathBuf::from));
        }
    }
}
