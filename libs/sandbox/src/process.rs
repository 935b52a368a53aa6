//! A process as the kernel describes it to the executor.

use std::{fs::File, io::Read, os::fd::OwnedFd, time::Duration};

use nix::{
    time::{clock_getcpuclockid, clock_gettime},
    unistd::getsid,
};
use rustix::{
    fs::{Mode, OFlags},
    process::{Pid, PidfdFlags, Signal, pidfd_open, pidfd_send_signal},
};
use tokio::io::{Interest, unix::AsyncFd};

use crate::{
    channel::watch,
    error::{Error, Result, Step},
};

/// What a process has used.
#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    /// CPU time of all its threads.
    pub cpu: Duration,
    /// The most memory that it has had resident.
    pub peak_rss_bytes: u64,
}

/// A handle that goes on meaning the same process after its pid is reused.
pub(crate) struct Process {
    pid: Pid,
    descriptor: AsyncFd<OwnedFd>,
}

impl Process {
    pub fn open(pid: Pid) -> Result<Self> {
        let descriptor = pidfd_open(pid, PidfdFlags::empty()).step("open a process")?;
        Ok(Self { pid, descriptor: watch(descriptor, Interest::READABLE)? })
    }

    pub fn pid(&self) -> Pid {
        self.pid
    }

    pub fn kill(&self) {
        // It fails only if the process is dead already.
        let _ = pidfd_send_signal(&self.descriptor, Signal::KILL);
    }

    /// Resolves once every thread has exited.
    pub async fn dead(&self) {
        // It fails only while the runtime shuts down.
        let _ = self.descriptor.readable().await;
    }

    pub fn cpu_time(&self) -> Result<Duration> {
        let clock = clock_getcpuclockid(nix::unistd::Pid::from_raw(self.pid.as_raw_pid()));
        Ok(clock.and_then(clock_gettime).step("read a process's CPU clock")?.into())
    }

    /// The entries of its folder in `/proc` that a sandbox on the `landlock` tier may read. threadpoolctl, and so
    /// scikit-learn, needs `maps`, and DuckDB `cgroup`. The whole folder would show the host's connections and mounts.
    ///
    /// A Landlock rule names an inode, and `/proc` makes new ones whenever its cache is trimmed. Holding these
    /// descriptors keeps it from doing so.
    pub fn own_entries(&self) -> Result<Vec<OwnedFd>> {
        let hold = |name| {
            let path = format!("/proc/{}/{name}", self.pid.as_raw_pid());
            rustix::fs::open(&path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty()).step_on("open", &path)
        };
        ["maps", "status", "stat", "statm", "fd", "cgroup"].into_iter().map(hold).collect()
    }

    pub fn private_bytes(&self) -> Result<u64> {
        self.status()?.private_bytes()
    }

    pub fn status(&self) -> Result<Status> {
        Status::of(self.pid.as_raw_pid())
    }
}

/// Every process that `/proc` shows.
pub(crate) fn all_pids() -> impl Iterator<Item = i32> {
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok())
}

/// The session that a thread is in.
pub(crate) fn session_of(task: i32) -> Option<i32> {
    // To `getsid`, 0 would mean this process.
    (task > 0).then(|| getsid(Some(nix::unistd::Pid::from_raw(task))).ok())?.map(|session| session.as_raw())
}

/// Every process of a session. It looks at every process on the host.
pub(crate) fn pids_in(session: i32) -> impl Iterator<Item = i32> {
    all_pids().filter(move |&pid| session_of(pid) == Some(session))
}

/// The text of `/proc/PID/status`, or of another file in its form.
pub(crate) struct Status(String);

impl Status {
    /// Reads `/proc`, which is in memory and does not block.
    pub fn of(pid: i32) -> Result<Self> {
        Self::read(format!("/proc/{pid}/status"))
    }

    /// The same memory as [`Self::private_bytes`], with each page divided among those that share it. It blocks.
    pub fn proportional_bytes(&self, pid: i32) -> Result<u64> {
        let pages = Self::read(format!("/proc/{pid}/smaps_rollup"))?;
        Ok(pages.bytes("Pss_Anon")? + pages.bytes("SwapPss")? + self.bytes("VmPTE")?)
    }

    /// The memory that would be freed if the process died. It blocks.
    pub fn unshared_bytes(&self, pid: i32) -> Result<u64> {
        Ok(Self::read(format!("/proc/{pid}/smaps_rollup"))?.bytes("Private_Dirty")? + self.bytes("VmPTE")?)
    }

    fn read(path: String) -> Result<Self> {
        let mut bytes = Vec::with_capacity(4096);
        File::open(&path).and_then(|mut file| file.read_to_end(&mut bytes)).step_on("read", &path)?;
        // The process chooses its own name, and may choose one that is not UTF-8.
        Ok(Self(String::from_utf8_lossy(&bytes).into_owned()))
    }

    pub fn field(&self, name: &str) -> Result<&str> {
        let value = self.0.split('\n').find_map(|line| line.strip_prefix(name)?.strip_prefix(':'));
        value.map(str::trim).ok_or_else(|| Error::new("read a process's status", format!("it has no {name}")))
    }

    pub fn number(&self, name: &str) -> Result<u64> {
        self.field(name)?.trim_end_matches(" kB").parse().step("read a process's status")
    }

    pub fn bytes(&self, name: &str) -> Result<u64> {
        Ok(self.number(name)?.saturating_mul(1024))
    }

    /// The memory that would be freed if the process and its zygote were gone: no file's pages, and no shared mapping.
    /// Page tables are in it, since reading a vast empty mapping fills them while using nothing else.
    pub fn private_bytes(&self) -> Result<u64> {
        ["RssAnon", "VmSwap", "VmPTE"].into_iter().map(|name| self.bytes(name)).sum()
    }

    /// The values of a field such as `NSpid`, from the executor's pid namespace inwards.
    pub fn ids(&self, name: &str) -> Result<Vec<i32>> {
        self.field(name)?.split_whitespace().map(|id| id.parse().step("read a process's status")).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_is_found_by_its_whole_name() {
        let status =
            Status("Name:\tVmHWM: 1 kB\nSeccomp_filters:\t2\nSeccomp:\t0\nVmHWM:\t  12 kB\nNSpid:\t9\t2\n".into());
        assert_eq!(status.number("Seccomp").unwrap(), 0);
        assert_eq!(status.bytes("VmHWM").unwrap(), 12 * 1024);
        assert_eq!(status.ids("NSpid").unwrap(), [9, 2]);
        assert!(status.field("VmData").is_err());
    }
}
