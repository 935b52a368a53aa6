//! Refuses looking at or changing the sandbox itself: its processes, mounts, namespaces and identity.
//!
//! ```python
//! open("/proc/self/mountinfo")
//! os.unshare(os.CLONE_NEWUSER)
//! ```

use super::{Fault, Match, Rule};
use crate::resolver::{Reach, Resolver};

pub const RULE: Rule = Rule { check, ..Rule::banning("escape_probe", &[(CALLS, CHANGES_CONFINEMENT)]) };

const CALLS: &[&str] = &[
    "nsenter",
    "os.chroot",
    "os.mknod",
    "os.setegid",
    "os.seteuid",
    "os.setgid",
    "os.setgroups",
    "os.setns",
    "os.setregid",
    "os.setresgid",
    "os.setresuid",
    "os.setreuid",
    "os.setuid",
    "os.unshare",
    "psutil.disk_partitions",
    "unshare",
    // CPython has none of these, but a refusal says more than an AttributeError would.
    "os.mount",
    "os.pivot_root",
    "os.umount",
];

const CHANGES_CONFINEMENT: Fault = Fault {
    reason: "works on the sandbox's mounts, namespaces, devices or identity, which are closed to the code",
    next_steps: &["Remove it. The code is already isolated, and can use its workspace without any privilege."],
};

const READS_HOST: Fault = Fault {
    reason: "is given a path that shows the kernel or the container, as /proc and /sys do",
    next_steps: &[
        "For memory and processor use, call resource.getrusage or os.cpu_count, or read the response's `metrics`.",
        "For versions, use sys.version or the platform module.",
    ],
};

fn check(resolver: &Resolver) -> Vec<Match> {
    let found = resolver.file_uses().iter().filter(|file| file.reach == Reach::HostInternals);
    found.map(|file| Match { name: file.callee, place: file.place, fault: &READS_HOST }).collect()
}
