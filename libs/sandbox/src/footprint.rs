//! What a sandbox has done to the disk that a walk of its workspace would not show.

use std::{collections::HashMap, fs, os::unix::fs::MetadataExt, path::PathBuf};

use rustix::process::Pid;

/// A sandbox's folder in `/proc`. Every answer is zero once the sandbox is dead.
pub struct Footprint(PathBuf);

impl Footprint {
    pub(crate) fn of(pid: Pid) -> Self {
        Self(format!("/proc/{}", pid.as_raw_pid()).into())
    }

    /// The room taken by each deleted file on `device` that the sandbox still holds. The size of one that is held only
    /// by a mapping cannot be read, so it counts as `largest_file`. It blocks.
    pub fn deleted_files(&self, device: u64, largest_file: u64) -> Vec<u64> {
        let maps = fs::read(self.0.join("maps")).unwrap_or_default();
        let device_name = format!("{:02x}:{:02x}", libc::major(device), libc::minor(device));
        let mapped = String::from_utf8_lossy(&maps);
        let mapped = mapped.lines().filter(|line| line.ends_with(" (deleted)")).filter_map(|line| {
            let mut fields = line.split_whitespace().skip(3);
            (fields.next()? == device_name).then(|| fields.next()?.parse().ok())?
        });
        let mut sizes: HashMap<u64, u64> = mapped.map(|inode| (inode, largest_file)).collect();

        let open = fs::read_dir(self.0.join("fd")).into_iter().flatten().flatten();
        for file in open.filter_map(|entry| fs::metadata(entry.path()).ok()) {
            if file.nlink() == 0 && file.dev() == device {
                sizes.insert(file.ino(), file.blocks() * 512);
            }
        }
        sizes.into_values().collect()
    }

    /// An upper bound on the bytes that it has written to files. It blocks.
    pub fn written_bytes(&self) -> u64 {
        let counters = fs::read_to_string(self.0.join("io")).unwrap_or_default();
        // The first misses writes through a mapping, and the second misses writes to a tmpfs.
        let counter = |name| counters.lines().find_map(|line| line.strip_prefix(name)?.parse().ok());
        counter("wchar: ").max(counter("write_bytes: ")).unwrap_or(0)
    }
}
