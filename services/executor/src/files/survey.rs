//! Notes the version of each file in one half of a workspace, with a bounded effort. Everything here blocks.

use std::{
    collections::{BTreeMap, VecDeque},
    os::fd::OwnedFd,
    time::{SystemTime, UNIX_EPOCH},
};

use coilpen_proto::location::{MAX_PATH_BYTES, MAX_PATH_NAMES};
use rustix::fs::{FileType, Stat};
use sha2::{Digest, Sha256};

use super::place::{enter, kind_of, names_in, status_of};
use crate::workspace::Folder;

/// An entry costs one, and so does each step on the way to a folder. It takes some tens of milliseconds to use up.
pub(super) const EFFORT: usize = 20_000;
/// A long path costs more, which bounds the memory too.
const PATH_BYTES_PER_EFFORT: usize = 256;

/// Tells one state of a file from another. Code can set the time of a write, and cannot set `changed`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Version {
    inode: u64,
    pub size: u64,
    /// In nanoseconds since the epoch.
    pub changed: i128,
}

impl Version {
    pub fn of(status: &Stat) -> Self {
        let changed = i128::from(status.st_ctime) * 1_000_000_000 + i128::from(status.st_ctime_nsec);
        Self { inode: status.st_ino, size: status.st_size as u64, changed }
    }

    pub fn etag(self) -> String {
        hex::encode(&Sha256::digest(format!("{} {} {}", self.inode, self.size, self.changed))[..12])
    }
}

pub(super) fn now() -> i128 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos() as i128
}

/// Everything but folders and what is in `.git`, by its path from the top.
#[derive(Default)]
pub(super) struct Survey {
    pub files: BTreeMap<Vec<u8>, Version>,
    /// If there was too much: the number of folders above the first entry that was missed.
    pub stopped_at: Option<usize>,
}

impl Survey {
    /// Goes level by level, so that a huge tree does not hide the files that lie beside it.
    pub fn of(folder: &Folder, mut effort: usize) -> Self {
        let (mut survey, mut waiting) = (Self::default(), VecDeque::from([Vec::new()]));
        let mut spend = |cost| effort.checked_sub(cost).map(|left| effort = left).is_some();
        while let Some(path) = waiting.pop_front() {
            let depth = depth_of(&path);
            if depth >= MAX_PATH_NAMES || !spend(depth) {
                return Self { stopped_at: Some(depth), ..survey };
            }
            // It has been removed or replaced meanwhile.
            let Ok(handle) = open(folder, &path) else { continue };
            for name in names_in(&handle).into_iter().flatten().filter(|name| name != b".git") {
                let mut entry = [path.as_slice(), &name].concat();
                if entry.len() > MAX_PATH_BYTES || !spend(1 + entry.len() / PATH_BYTES_PER_EFFORT) {
                    return Self { stopped_at: Some(depth), ..survey };
                }
                let Ok(status) = status_of(&handle, &name) else { continue };
                if kind_of(&status) == FileType::Directory {
                    entry.push(b'/');
                    waiting.push_back(entry);
                } else {
                    survey.files.insert(entry, Version::of(&status));
                }
            }
        }
        survey
    }

    /// Whether a file that it does not hold was not there.
    pub fn covers(&self, path: &[u8]) -> bool {
        self.stopped_at.is_none_or(|depth| depth_of(path) < depth)
    }
}

fn depth_of(path: &[u8]) -> usize {
    path.iter().filter(|&&byte| byte == b'/').count()
}

/// Opens the folder whose path is all of `path` up to its last slash.
pub(super) fn open(folder: &Folder, path: &[u8]) -> rustix::io::Result<OwnedFd> {
    path.split(|&byte| byte == b'/').take(depth_of(path)).try_fold(folder.open()?, enter)
}
