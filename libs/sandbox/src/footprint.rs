//! What a sandbox has done to the disk that a walk of its workspace would not show.

use std::{collections::HashMap, fs, os::unix::fs::MetadataExt, path::PathBuf};

/// The folders in `/proc` of a sandbox's processes. Every answer is zero once they are dead.
pub struct Footprint(Vec<PathBuf>);

impl Footprint {
    pub(crate) fn of(pids: impl IntoIterator<Item = i32>) -> Self {
        Self(pids.into_iter().map(|pid| format!("/proc/{pid}").into()).collect())
    }

    /// The room taken by each deleted file on `device` that the sandbox still holds. The size of one that is held only
    /// by a mapping cannot be read, so it counts as `largest_file`. It blocks.
    pub fn deleted_files(&self, device: u64, largest_file: u64) -> Vec<u64> {
        let device_name = format!("{:02x}:{:02x}", libc::major(device), libc::minor(device));
        let mut sizes = HashMap::new();
        for process in &self.0 {
            let maps = fs::read(process.join("maps")).unwrap_or_default();
            let mapped = String::from_utf8_lossy(&maps);
            let mapped = mapped.lines().filter(|line| line.ends_with(" (deleted)")).filter_map(|line| {
                let mut fields = line.split_whitespace().skip(3);
                (fields.next()? == device_name).then(|| fields.next()?.parse::<u64>().ok())?
            });
            sizes.extend(mapped.map(|inode| (inode, largest_file)));
        }

        let open = self.0.iter().flat_map(|process| fs::read_dir(process.join("fd"))).flatten().flatten();
        for file in open.filter_map(|entry| fs::metadata(entry.path()).ok()) {
            if file.nlink() == 0 && file.dev() == device {
                sizes.insert(file.ino(), file.blocks() * 512);
            }
        }
        sizes.into_values().collect()
    }

    /// An upper bound on the bytes that it has written to files. It blocks.
    pub fn written_bytes(&self) -> u64 {
        let written = |process: &PathBuf| {
            let counters = fs::read_to_string(process.join("io")).unwrap_or_default();
            // The first misses writes through a mapping, and the second misses writes to a tmpfs.
            let counter = |name| counters.lines().find_map(|line| line.strip_prefix(name)?.parse::<u64>().ok());
            counter("wchar: ").max(counter("write_bytes: ")).unwrap_or(0)
        };
        self.0.iter().map(written).sum()
    }
}
