//! Removes a bot's old spills. Code can write where they are, so no link is followed on the way or within.

use std::{
    os::fd::AsRawFd,
    path::Path,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use coilpen_proto::location::{SPILL_FOLDER, SPILL_REPOSITORY};
use coilpen_sandbox::reclaim;
use rustix::fs::{AtFlags, CWD, FileType, unlinkat};

use crate::{walk::walk, workspace::REPOS};

const FOLDER: [&str; 3] = [REPOS, SPILL_REPOSITORY, SPILL_FOLDER];

/// Says how many were removed. Folders stay, since a new spill may be on its way into one. It blocks.
pub(super) fn remove_older(git_root: &Path, before: SystemTime) -> u64 {
    let Ok(spills) = reclaim(CWD, git_root).and_then(|top| FOLDER.iter().try_fold(top, |at, name| reclaim(at, *name)))
    else {
        return 0;
    };
    let before = before.duration_since(UNIX_EPOCH).unwrap_or_default();
    let mut removed = 0;
    // By descriptor, since any name on the way may be a link by now. What is too deep to walk is no spill.
    let top = format!("/proc/self/fd/{}/.", spills.as_raw_fd());
    let _ = walk(Path::new(&top), &mut |parent, name, status| {
        let changed = Duration::new(status.st_mtime.try_into().unwrap_or(0), status.st_mtime_nsec as u32);
        let is_due = FileType::from_raw_mode(status.st_mode) != FileType::Directory && changed < before;
        removed += u64::from(is_due && unlinkat(parent, name, AtFlags::empty()).is_ok());
    });
    removed
}
