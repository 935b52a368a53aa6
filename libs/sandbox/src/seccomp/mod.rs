//! The seccomp filters, which go on a zygote before it starts and are inherited by every fork.
//!
//! A call on the allowlist goes straight to the kernel. Any other waits for the executor's [`crate::supervisor`], which
//! can therefore both admit calls that no static rule could, and name each one that it refuses.
//!
//! A chain of filters has one listener. Giving it to the zygote, and not to each fork, puts the zygote's own packages
//! under the same watch, and leaves no sandbox a way to install one and answer for itself.

mod allowlist;
mod listener;
mod names;
mod rule;

use std::os::fd::{FromRawFd, OwnedFd};

pub(crate) use listener::{Answer, Call, Listener};
pub(crate) use names::name_of;
use nix::errno::Errno;
use seccompiler::SeccompAction;

use crate::{
    Host,
    error::{Result, Step},
    protocol::Role,
};

/// Installs the filters on this process, sets `no_new_privs`, and returns the listener.
pub(crate) fn confine(host: Host, role: &Role) -> Result<OwnedFd> {
    let absent = rule::compile(allowlist::absent(), SeccompAction::Errno(libc::ENOSYS as u32), SeccompAction::Allow)?;
    seccompiler::apply_filter(&absent).step("install a seccomp filter")?;

    // seccompiler has no action for a listener, so another stands in for it.
    let mut program = rule::compile(allowlist::rules(host, role), SeccompAction::Allow, SeccompAction::Trace(0))?;
    for instruction in &mut program {
        if u32::from(instruction.code) == libc::BPF_RET | libc::BPF_K && instruction.k == libc::SECCOMP_RET_TRACE {
            instruction.k = libc::SECCOMP_RET_USER_NOTIF;
        }
    }
    let filter = libc::sock_fprog { len: program.len() as u16, filter: program.as_mut_ptr().cast() };
    let install = |flags: libc::c_ulong| {
        let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | flags;
        // SAFETY: seccompiler's instruction has the layout of `sock_filter`, and the kernel copies the program.
        Errno::result(unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &filter) })
    };
    // With this flag, from Linux 5.19, a signal cannot interrupt a call that the supervisor is already acting on.
    let listener = install(libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV).or_else(|_| install(0));
    let listener = listener.step("install a seccomp filter with a listener")?;
    // SAFETY: the kernel has just made this descriptor, and nothing else owns it.
    Ok(unsafe { OwnedFd::from_raw_fd(listener as i32) })
}
