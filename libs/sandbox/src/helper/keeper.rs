//! A keeper makes one sandbox's namespaces and is pid 1 there. When it exits, the kernel kills the sandbox.

use std::os::fd::{AsFd, OwnedFd};

use nix::{
    sched::{CloneFlags, unshare},
    sys::prctl,
    unistd::{dup2_stdin, sethostname},
};
use rustix::thread::CapabilitySet;

use super::{fork, mounts::Detached, namespaces, privileges, reaper::Reaper};
use crate::{
    Identity,
    channel::BlockingChannel,
    error::{Result, Step},
    layout,
    protocol::NAMESPACES,
};

pub(super) fn start(identity: Identity, jail_mounts: &OwnedFd, lifeline: &BlockingChannel) -> Result<()> {
    let keep = || {
        let prepared = prepare(identity, jail_mounts);
        let failed = prepared.is_err();
        lifeline.reply(prepared);
        if failed || dup2_stdin(&lifeline.0).is_err() {
            return;
        }
        // The rest are the helper's, and lead out of the sandbox.
        fork::close_from(1);
        if let (Ok(reaper), Ok(lifeline)) = (Reaper::new(), std::io::stdin().as_fd().try_clone_to_owned()) {
            // Nothing is ever sent, so this returns when the executor lets go.
            let _ = reaper.until_readable(&BlockingChannel(lifeline));
        }
    };
    fork::spawn(CloneFlags::CLONE_NEWPID, keep).step("create a pid namespace").map(drop)
}

fn prepare(identity: Identity, jail_mounts: &OwnedFd) -> Result<Vec<OwnedFd>> {
    fork::set_name(c"coilpen-keeper");
    let own = namespaces::Own::open()?;
    privileges::become_sandbox_user(identity)?;

    // Python manages without one.
    let proc = Detached::proc()?;
    let (home, shared_memory) = (Detached::memory_folder()?, Detached::memory_folder()?);

    namespaces::enter_mounts(jail_mounts)?;
    // The user namespace gives the sandbox a count of tasks of its own. No id is ever mapped into it, and so nothing
    // inside can create another.
    let fresh = CloneFlags::CLONE_NEWUSER
        | CloneFlags::CLONE_NEWNS
        | CloneFlags::CLONE_NEWNET
        | CloneFlags::CLONE_NEWIPC
        | CloneFlags::CLONE_NEWUTS;
    unshare(fresh).step("create a sandbox's namespaces")?;
    if let Some(proc) = proc {
        proc.attach("/proc")?;
    }
    home.attach(layout::HOME)?;
    shared_memory.attach(layout::SHARED_MEMORY)?;
    sethostname("sandbox").step("set the host name")?;
    let namespaces = NAMESPACES.iter().map(|kind| own.get(kind)).collect();

    privileges::keep_only(CapabilitySet::empty())?;
    // The sandbox is the same user, and this memory is a copy of the helper's.
    prctl::set_dumpable(false).step("hide the keeper")?;
    namespaces
}
