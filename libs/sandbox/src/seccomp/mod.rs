//! Two filters. A long allowlist goes on the zygote, once, and every fork inherits it. A short watchlist goes on each
//! sandbox, and hands its calls to the executor to be judged.

mod allowlist;
mod rule;
mod supervisor;
mod watchlist;

use seccompiler::SeccompAction;
pub(crate) use supervisor::Supervisor;
pub use watchlist::Refusal;

use crate::error::{Result, Step};

/// Installs the allowlist on this process, and sets `no_new_privs`.
pub(crate) fn confine_zygote() -> Result<()> {
    // ENOSYS is what makes libc and libraries fall back from a new call to an old one. An error also outranks every
    // answer that a later filter's listener could give.
    let program = rule::compile(allowlist::rules(), SeccompAction::Allow, SeccompAction::Errno(libc::ENOSYS as u32))?;
    seccompiler::apply_filter(&program).step("install the zygote's seccomp filter")
}

/// The watchlist, as the bytes of a `sock_filter` array.
pub(crate) fn sandbox_filter() -> Result<Vec<u8>> {
    const RETURN: u16 = (libc::BPF_RET | libc::BPF_K) as u16;
    // seccompiler has no action for a listener, so another stands in for it.
    let program = rule::compile(watchlist::rules(), SeccompAction::Trace(0), SeccompAction::Allow)?;
    let encode = |instruction: seccompiler::sock_filter| {
        let stand_in = instruction.code == RETURN && instruction.k == libc::SECCOMP_RET_TRACE;
        let operand = if stand_in { libc::SECCOMP_RET_USER_NOTIF } else { instruction.k };
        [&instruction.code.to_ne_bytes()[..], &[instruction.jt, instruction.jf], &operand.to_ne_bytes()].concat()
    };
    Ok(program.into_iter().flat_map(encode).collect())
}
