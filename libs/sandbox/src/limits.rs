//! Resource limits, set on a sandbox from outside.

use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit};

use crate::{
    Tenure, Tier,
    error::{Result, Step},
};

/// A session keeps its own sockets below this number and above the code's, and must be able to replace them.
const SESSION_DESCRIPTORS: u64 = 256;

/// What a sandbox may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// CPU time of all its threads. A session has a lifetime instead.
    pub cpu_seconds: u64,
    /// Memory beyond what it shares with its zygote.
    pub memory_bytes: u64,
    /// The size of one file.
    pub file_size_bytes: u64,
    /// Open descriptors.
    pub open_files: u64,
    /// Threads, the first included, in all of its processes.
    pub tasks: u64,
}

/// A limit that is tighter than was asked, because the executor itself has no more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shortfall {
    /// The name of its field in [`Limits`].
    pub name: &'static str,
    /// What is in force instead.
    pub applied: u64,
}

/// What is counted against a sandbox before its code starts.
#[derive(Clone, Copy)]
pub(crate) struct Overhead {
    pub data_bytes: u64,
    pub private_bytes: u64,
}

impl Limits {
    pub(crate) fn apply(&self, pid: Pid, overhead: Overhead, tier: Tier, tenure: Tenure) -> Result<Vec<Shortfall>> {
        let is_session = tenure == Tenure::Session;
        let headroom = if is_session { SESSION_DESCRIPTORS.saturating_sub(self.open_files) } else { 0 };
        // Name, resource, allowance, what is used already, and the gap from the soft limit to the hard one.
        let table = [
            // Not the address space: libraries map far more of that than they use.
            ("memory_bytes", Resource::Data, self.memory_bytes, overhead.data_bytes, 0),
            ("file_size_bytes", Resource::Fsize, self.file_size_bytes, 0, 0),
            ("open_files", Resource::Nofile, self.open_files, 0, headroom),
        ];
        // The gap makes the signal SIGXCPU, which explains itself, and not SIGKILL.
        let cpu = (!is_session).then_some(("cpu_seconds", Resource::Cpu, self.cpu_seconds, 0, 1));
        // The keeper counts too. With no user namespace the count would be the whole uid's, so the supervisor keeps it.
        let tasks = (tier == Tier::Namespaces).then_some(("tasks", Resource::Nproc, self.tasks, 1, 0));
        let mut shortfalls = Vec::new();
        for (name, resource, allowance, used, gap) in table.into_iter().chain(cpu).chain(tasks) {
            let ceiling = getrlimit(resource).maximum.unwrap_or(u64::MAX - 1);
            let wanted = allowance.saturating_add(used);
            if wanted > ceiling {
                shortfalls.push(Shortfall { name, applied: ceiling.saturating_sub(used) });
            }
            let limit =
                Rlimit { current: Some(wanted.min(ceiling)), maximum: Some(wanted.saturating_add(gap).min(ceiling)) };
            prlimit(Some(pid), resource, limit).step(&format!("set the limit {name}"))?;
        }
        Ok(shortfalls)
    }
}
