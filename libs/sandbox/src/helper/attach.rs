//! Gives a waiting sandbox its workspace.

use std::os::fd::OwnedFd;

use super::{
    mounts::{self, Detached},
    namespaces,
};
use crate::{
    Workspace,
    error::Result,
    layout,
    ruleset::{Grant, Rules},
};

/// Returns the sandbox's Landlock ruleset, if `landlock_abi` allows one. The helper may be left in `sandbox_mounts`.
pub(super) fn attach(workspace: &Workspace, sandbox_mounts: &OwnedFd, landlock_abi: u8) -> Result<Vec<OwnedFd>> {
    let git = Detached::bind(&workspace.git, mounts::WRITABLE)?;
    let scratch = Detached::bind(&workspace.scratch, mounts::WRITABLE)?;
    namespaces::enter_mounts(sandbox_mounts)?;
    git.attach(layout::GIT)?;
    scratch.attach(layout::SCRATCH)?;
    if landlock_abi == 0 {
        return Ok(Vec::new());
    }

    // The mounts say all of this already. The ruleset is a second lock, and still holds on a stray descriptor.
    let mut rules = Rules::new(landlock_abi)?;
    rules.allow("/", Grant::Read)?;
    for device in layout::DEVICES {
        rules.allow(device, Grant::Device)?;
    }
    for folder in [layout::GIT, layout::SCRATCH, layout::HOME, layout::SHARED_MEMORY] {
        rules.allow(folder, Grant::Write)?;
    }
    Ok(vec![rules.finish()?])
}
