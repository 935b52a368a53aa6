//! Amounts of disk, and how they are measured.

use std::{collections::HashSet, iter::Sum, ops::Add, path::Path};

use rustix::fs::{FileType, Stat};

use crate::walk::walk;

/// More than any quota, and small enough that many can be added up.
const UNMEASURABLE: u64 = 1 << 44;
/// What most file systems allot at a time.
const BLOCK_BYTES: u64 = 4096;

/// Space and inodes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Room {
    pub bytes: u64,
    pub inodes: u64,
}

impl Room {
    /// What lies beneath `folder`. A tree too deep to walk counts as over any quota on inodes. It blocks.
    pub fn used_by(folder: &Path) -> Self {
        let (mut used, mut linked) = (Self::default(), HashSet::new());
        let walked = walk(folder, &mut |_, _, status| {
            // Each name counts, as each takes room in a folder. The contents count once.
            used.inodes += 1;
            if status.st_nlink < 2 || linked.insert(status.st_ino) {
                used.bytes += status.st_blocks as u64 * 512;
            }
        });
        Self { inodes: walked.map_or(UNMEASURABLE, |()| used.inodes), ..used }
    }

    /// What a new file of this length will take.
    pub fn for_file(bytes: u64) -> Self {
        Self { bytes: bytes.div_ceil(BLOCK_BYTES).saturating_mul(BLOCK_BYTES), inodes: 1 }
    }

    pub fn for_folders(count: u64) -> Self {
        Self { bytes: count * BLOCK_BYTES, inodes: count }
    }

    /// What the removal of one name gives back.
    pub fn freed_by(status: &Stat) -> Self {
        let is_last = status.st_nlink < 2 || FileType::from_raw_mode(status.st_mode) == FileType::Directory;
        Self { bytes: if is_last { status.st_blocks as u64 * 512 } else { 0 }, inodes: 1 }
    }

    pub fn less(self, other: Self) -> Self {
        Self { bytes: self.bytes.saturating_sub(other.bytes), inodes: self.inodes.saturating_sub(other.inodes) }
    }

    /// Whether either figure is above its limit. A limit of 0 is none.
    pub fn exceeds(self, limit: Self) -> bool {
        (1..self.bytes).contains(&limit.bytes) || (1..self.inodes).contains(&limit.inodes)
    }
}

impl Add for Room {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { bytes: self.bytes.saturating_add(other.bytes), inodes: self.inodes.saturating_add(other.inodes) }
    }
}

impl Sum for Room {
    fn sum<I: Iterator<Item = Self>>(rooms: I) -> Self {
        rooms.fold(Self::default(), Add::add)
    }
}

#[cfg(test)]
mod tests {
    use std::{fs, os::unix::fs::symlink};

    use super::*;
    use crate::walk::DEEPEST;

    #[test]
    fn contents_count_once_and_links_and_holes_count_for_nothing() {
        let (folder, outside) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let at = |name| folder.path().join(name);
        fs::write(outside.path().join("large"), vec![1; 4 << 20]).unwrap();
        symlink(outside.path(), at("link")).unwrap();
        fs::write(at("file"), (0..1 << 20).map(|_| rand::random()).collect::<Vec<u8>>()).unwrap();
        fs::hard_link(at("file"), at("again")).unwrap();
        fs::File::create(at("hole")).unwrap().set_len(1 << 30).unwrap();

        let used = Room::used_by(folder.path());
        assert_eq!((used.bytes >> 20, used.inodes), (1, 4));
    }

    #[test]
    fn files_cannot_be_hidden_by_depth() {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir_all(folder.path().join("d/".repeat(DEEPEST))).unwrap();
        assert_eq!(Room::used_by(folder.path()).inodes, DEEPEST as u64);
        fs::create_dir_all(folder.path().join("d/".repeat(DEEPEST + 1))).unwrap();
        assert_eq!(Room::used_by(folder.path()).inodes, UNMEASURABLE);
    }

    #[test]
    fn a_limit_can_be_reached_and_zero_is_no_limit() {
        let used = Room { bytes: 10, inodes: 3 };
        assert!(!used.exceeds(used) && !used.exceeds(Room::default()));
        assert!(used.exceeds(Room { bytes: 9, inodes: 0 }) && used.exceeds(Room { bytes: 0, inodes: 2 }));
    }
}
