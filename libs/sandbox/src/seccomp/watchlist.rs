//! The calls that a zygote needs and a sandbox may not make. They go to the executor, so that it can say what was
//! refused.

use super::rule::{Argument, Rule};

/// Something that a sandbox tried and was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// Starting a process, or replacing its program.
    NewProcess,
    /// Changing its own confinement, by this system call.
    Reconfinement(&'static str),
}

#[cfg(target_arch = "x86_64")]
const FORKS: &[i64] = &[libc::SYS_fork, libc::SYS_vfork];
#[cfg(not(target_arch = "x86_64"))]
const FORKS: &[i64] = &[];

pub(super) fn rules() -> Vec<Rule> {
    let calls = [libc::SYS_execve, libc::SYS_setns, libc::SYS_seccomp];
    let mut rules: Vec<_> = calls.iter().chain(FORKS).copied().map(Rule::always).collect();
    rules.push(Rule::when(libc::SYS_clone, [Argument::lacks(0, libc::CLONE_THREAD)]));
    rules
}

/// What a watched call amounts to.
pub(super) fn judge(call: i64) -> Refusal {
    match call {
        libc::SYS_setns => Refusal::Reconfinement("setns"),
        libc::SYS_seccomp => Refusal::Reconfinement("seccomp"),
        _ => Refusal::NewProcess,
    }
}
