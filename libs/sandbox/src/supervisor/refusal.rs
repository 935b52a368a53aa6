//! A refused system call, in terms that a user can act on.

use nix::errno::Errno;

use crate::seccomp::name_of;

/// Why a call was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    /// It would start a process, or replace this one's program.
    NewProcess,
    /// It would leave the sandbox's session or process group.
    NewSession,
    /// The sandbox has all the threads that it may.
    TooManyTasks,
    /// A shared mapping would pass the memory limit.
    TooMuchMemory,
    /// It is aimed at a process outside the sandbox.
    ForeignProcess,
    /// It would reach the network other than through the proxy, or needs a kind of socket that is not offered.
    Network,
    /// It would change the mode, owner or times of a file outside the workspace.
    OutsideWorkspace,
    /// It would truncate a file by path, which this host's Landlock cannot keep to the workspace.
    OldLandlock,
    /// The host does not let the executor read which file is meant.
    CannotInspect,
    /// Sandboxes do not have it.
    NotOffered,
}

impl Reason {
    /// The error that the code sees.
    pub fn errno(self) -> Errno {
        match self {
            Self::TooManyTasks => Errno::EAGAIN,
            Self::TooMuchMemory => Errno::ENOMEM,
            // This is what makes libc and libraries fall back from a new call to an old one.
            Self::NotOffered => Errno::ENOSYS,
            Self::Network => Errno::ENETUNREACH,
            _ => Errno::EPERM,
        }
    }
}

/// A system call that a sandbox was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Refusal {
    number: i64,
    /// Why.
    pub reason: Reason,
}

impl Refusal {
    /// The refusal of the call that has this number on this architecture.
    pub fn new(number: i64, reason: Reason) -> Self {
        Self { number, reason }
    }

    /// The call's name, such as "ptrace".
    pub fn call(&self) -> String {
        name_of(self.number)
    }
}
