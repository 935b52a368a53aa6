//! Ends every descendant without the help of a pid namespace.

use nix::{
    errno::Errno,
    sys::{
        prctl,
        signal::{Signal, kill},
        wait::{WaitPidFlag, waitpid},
    },
    unistd::{Pid, getpid},
};

use crate::{
    error::{Result, Step},
    process::{Status, all_pids},
};

/// Runs `serve` as the process that inherits every orphan below it, then kills all that are left.
pub(super) fn run(serve: impl FnOnce()) -> Result<()> {
    prctl::set_child_subreaper(true).step("become a subreaper")?;
    // A service manager that signals the whole group must not end this process before the executor has drained.
    let polite = [Signal::SIGTERM, Signal::SIGINT, Signal::SIGHUP].into_iter().collect::<nix::sys::signal::SigSet>();
    polite.thread_block().step("block signals")?;
    serve();
    // Only children are signalled, since their pids cannot be reused before this process reaps them. Each death hands
    // the next generation over.
    loop {
        let children = children();
        for &child in &children {
            let _ = kill(child, Signal::SIGKILL);
        }
        for &child in &children {
            let _ = waitpid(child, None);
        }
        if waitpid(None, Some(WaitPidFlag::WNOHANG)) == Err(Errno::ECHILD) {
            return Ok(());
        }
    }
}

fn children() -> Vec<Pid> {
    let own = getpid().as_raw() as u64;
    all_pids()
        .filter(|&pid| Status::of(pid).and_then(|status| status.number("PPid")).is_ok_and(|parent| parent == own))
        .map(Pid::from_raw)
        .collect()
}
