//! How much memory the machine, or the container, has left. It only reads: Coilpen makes no cgroup of its own.

use std::{
    fs,
    path::{Path, PathBuf},
};

/// The names of a cgroup's files and counters, which differ between its two versions.
struct Dialect {
    limit: &'static str,
    usage: &'static str,
    page_cache: [&'static str; 2],
}

const UNIFIED: Dialect =
    Dialect { limit: "memory.max", usage: "memory.current", page_cache: ["active_file", "inactive_file"] };
const LEGACY: Dialect = Dialect {
    limit: "memory.limit_in_bytes",
    usage: "memory.usage_in_bytes",
    page_cache: ["total_active_file", "total_inactive_file"],
};

pub(super) struct Machine {
    meminfo: PathBuf,
    /// This process's cgroup and those above it, where they set a limit.
    cgroups: Vec<(PathBuf, &'static Dialect)>,
    pub total_bytes: u64,
}

fn number_in(file: &Path) -> Option<u64> {
    fs::read_to_string(file).ok()?.trim().parse().ok()
}

fn counter(text: &str, name: &str) -> Option<u64> {
    let mut lines = text.lines().map(str::split_whitespace);
    lines.find_map(|mut words| (words.next()? == name).then(|| words.next()?.parse().ok())?)
}

impl Machine {
    /// `root` is `/`, except in tests.
    pub fn under(root: &Path) -> Self {
        let meminfo = root.join("proc/meminfo");
        let installed = fs::read_to_string(&meminfo).ok().and_then(|text| counter(&text, "MemTotal:"));
        let mut machine =
            Self { meminfo, cgroups: Vec::new(), total_bytes: installed.map_or(u64::MAX, |kib| kib << 10) };
        let installed = machine.total_bytes;

        for line in fs::read_to_string(root.join("proc/self/cgroup")).unwrap_or_default().lines() {
            let (mount, dialect, own) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
                [_, "", own] => ("sys/fs/cgroup", &UNIFIED, own),
                [_, "memory", own] => ("sys/fs/cgroup/memory", &LEGACY, own),
                _ => continue,
            };
            // A container may have its own cgroup mounted as the root, which is the last of these.
            for level in Path::new(own.trim_start_matches('/')).ancestors() {
                let folder = root.join(mount).join(level);
                if let Some(limit) = number_in(&folder.join(dialect.limit)).filter(|&limit| limit < installed) {
                    machine.total_bytes = machine.total_bytes.min(limit);
                    machine.cgroups.push((folder, dialect));
                }
            }
        }
        machine
    }

    /// What can still be allocated before the kernel has to kill. These files are in memory, and do not block.
    pub fn available_bytes(&self) -> u64 {
        let on_host = fs::read_to_string(&self.meminfo).ok().and_then(|text| counter(&text, "MemAvailable:"));
        let in_cgroups = self.cgroups.iter().filter_map(|(folder, dialect)| {
            let counters = fs::read_to_string(folder.join("memory.stat")).ok()?;
            let reclaimable: u64 = dialect.page_cache.iter().filter_map(|name| counter(&counters, name)).sum();
            let used = number_in(&folder.join(dialect.usage))?.saturating_sub(reclaimable);
            Some(number_in(&folder.join(dialect.limit))?.saturating_sub(used))
        });
        in_cgroups.chain(on_host.map(|kib| kib << 10)).min().unwrap_or(u64::MAX)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn total_and_available(files: &[(&str, &str)]) -> (u64, u64) {
        let root = tempfile::tempdir().unwrap();
        for (name, text) in [("proc/meminfo", "MemTotal:  16 kB\nMemAvailable:  8 kB\n")].iter().chain(files) {
            let path = root.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        let machine = Machine::under(root.path());
        (machine.total_bytes, machine.available_bytes())
    }

    #[test]
    fn with_no_limit_the_hosts_figures_stand() {
        let files = [("proc/self/cgroup", "0::/\n"), ("sys/fs/cgroup/memory.max", "max\n")];
        assert_eq!(total_and_available(&files), (16384, 8192));
    }

    #[test]
    fn a_limit_further_up_counts_and_the_page_cache_does_not() {
        let files = [
            ("proc/self/cgroup", "0::/pod/executor\n"),
            ("sys/fs/cgroup/pod/executor/memory.max", "max\n"),
            ("sys/fs/cgroup/pod/memory.max", "5000\n"),
            ("sys/fs/cgroup/pod/memory.current", "4900\n"),
            ("sys/fs/cgroup/pod/memory.stat", "anon 3900\ninactive_file 600\nactive_file 400\n"),
        ];
        assert_eq!(total_and_available(&files), (5000, 1100));
    }

    #[test]
    fn a_legacy_cgroup_mounted_as_a_containers_root_is_found() {
        let files = [
            ("proc/self/cgroup", "5:cpu,cpuacct:/docker/abc\n4:memory:/docker/abc\n"),
            ("sys/fs/cgroup/memory/memory.limit_in_bytes", "4000\n"),
            ("sys/fs/cgroup/memory/memory.usage_in_bytes", "1500\n"),
            ("sys/fs/cgroup/memory/memory.stat", "total_inactive_file 500\n"),
        ];
        assert_eq!(total_and_available(&files), (4000, 3000));
    }
}
