//! What a call is for, read from its registers alone.

#![allow(clippy::wildcard_imports, non_upper_case_globals)]

use libc::*;

use super::{Reason, attributes::Change};
use crate::{Host, Tier, seccomp::Call};

/// What `pthread_create` and `fork` pass. Anything more, such as a new namespace or CLONE_PARENT, is not offered.
const THREAD_FLAGS: c_int = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM;
const BOOKKEEPING_FLAGS: c_int =
    CLONE_SETTLS | CLONE_PARENT_SETTID | CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID | CLONE_DETACHED | CSIGNAL;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Intent {
    NewThread,
    NewProcess,
    NewProgram,
    NewSession,
    /// A signal for this task, or for this group if the number is negative, or for the caller's group if it is 0.
    Signal(i32),
    SharedMemory(u64),
    Attributes(Change),
    /// Something that not every file system has, such as extended attributes.
    Unsupported,
    Connect,
    SocketOption,
    /// A `sendmsg`, which may carry descriptors.
    Message,
    /// Refused whoever asks.
    Forbidden(Reason),
}

impl Intent {
    pub fn of(call: &Call, host: Host) -> Self {
        if let Some(change) = Change::of(call) {
            // With namespaces the usual forms are allowed outright, and libc falls back to them.
            return if host.tier == Tier::Landlock {
                Self::Attributes(change)
            } else {
                Self::Forbidden(Reason::NotOffered)
            };
        }
        match call.number {
            SYS_clone => match call.int(0) & !BOOKKEEPING_FLAGS {
                THREAD_FLAGS => Self::NewThread,
                flags if flags & !(CLONE_VM | CLONE_VFORK) == 0 => Self::NewProcess,
                _ => Self::Forbidden(Reason::NotOffered),
            },
            #[cfg(target_arch = "x86_64")]
            SYS_fork | SYS_vfork => Self::NewProcess,
            SYS_execve | SYS_execveat => Self::NewProgram,
            SYS_setsid => Self::NewSession,
            SYS_setpgid => Self::Forbidden(Reason::NewSession),
            SYS_kill | SYS_tkill | SYS_tgkill => Self::Signal(call.int(0)),
            SYS_mmap => Self::SharedMemory(call.arguments[1]),
            SYS_prlimit64 | SYS_setpriority => Self::Forbidden(Reason::ForeignProcess),
            SYS_setsockopt => Self::SocketOption,
            SYS_sendmsg if call.int(2) & MSG_FASTOPEN == 0 => Self::Message,
            SYS_connect => Self::Connect,
            SYS_socket | SYS_socketpair | SYS_bind | SYS_listen | SYS_accept | SYS_accept4 | SYS_sendto
            | SYS_sendmsg | SYS_sendmmsg => Self::Forbidden(Reason::Network),
            SYS_truncate => Self::Forbidden(Reason::OldLandlock),
            SYS_openat if call.int(2) & (O_ACCMODE | O_TRUNC) == O_TRUNC => Self::Forbidden(Reason::OldLandlock),
            // glibc then takes the room by writing, which the quota sees.
            SYS_fallocate => Self::Unsupported,
            SYS_getxattr | SYS_lgetxattr | SYS_fgetxattr | SYS_listxattr | SYS_llistxattr | SYS_flistxattr
            | SYS_setxattr | SYS_lsetxattr | SYS_fsetxattr | SYS_removexattr | SYS_lremovexattr | SYS_fremovexattr => {
                Self::Unsupported
            }
            _ => Self::Forbidden(Reason::NotOffered),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Identity;

    fn clone_with(flags: u64) -> Intent {
        let host = Host { tier: Tier::Landlock, identity: Identity::Inherited, landlock_abi: 4 };
        Intent::of(&Call { id: 0, thread: 1, number: SYS_clone, arguments: [flags, 0, 0, 0, 0, 0] }, host)
    }

    #[test]
    fn a_clone_is_a_thread_or_a_process_only_with_the_usual_flags() {
        assert_eq!(clone_with(0x003d_0f00), Intent::NewThread);
        assert_eq!(clone_with(0x0120_0011), Intent::NewProcess);
        for extra in [CLONE_NEWUSER, CLONE_NEWNET, CLONE_PARENT, CLONE_UNTRACED] {
            assert_eq!(clone_with(0x003d_0f00 | extra as u64), Intent::Forbidden(Reason::NotOffered));
            assert_eq!(clone_with(0x0120_0011 | extra as u64), Intent::Forbidden(Reason::NotOffered));
        }
    }
}
