//! Gives a waiting sandbox its workspace.

use std::os::fd::OwnedFd;

use super::{
    mounts::{self, Detached},
    namespaces,
};
use crate::{
    Jail, Workspace,
    error::Result,
    layout,
    ruleset::{Grant, Rules},
};

/// Returns the sandbox's Landlock ruleset, if `landlock_abi` allows one. The helper may be left in `sandbox_mounts`.
pub(super) fn by_mounting(
    workspace: &Workspace,
    scratch_at: &str,
    sandbox_mounts: &OwnedFd,
    landlock_abi: u8,
) -> Result<Vec<OwnedFd>> {
    let git = Detached::bind(&workspace.git, mounts::WRITABLE)?;
    let scratch = Detached::bind(&workspace.scratch, mounts::WRITABLE)?;
    namespaces::enter_mounts(sandbox_mounts)?;
    git.attach(layout::GIT)?;
    scratch.attach(scratch_at)?;
    if landlock_abi == 0 {
        return Ok(Vec::new());
    }

    // The mounts say most of this already. The ruleset is a second lock, and still holds on a stray descriptor.
    let mut rules = Rules::reading(landlock_abi, ["/"])?;
    for folder in [layout::GIT, scratch_at] {
        rules.allow(folder, workspace.access.into())?;
    }
    for folder in [layout::HOME, layout::SHARED_MEMORY] {
        rules.allow(folder, Grant::Write)?;
    }
    Ok(vec![rules.finish()?])
}

/// Returns the ruleset that narrows a sandbox from every workspace to this one.
pub(super) fn by_ruleset(
    workspace: &Workspace,
    proc_entries: &[OwnedFd],
    jail: &Jail,
    landlock_abi: u8,
) -> Result<Vec<OwnedFd>> {
    let mut rules = Rules::for_jail(landlock_abi, jail)?;
    for entry in proc_entries {
        rules.allow_open(entry, Grant::Read)?;
    }
    for folder in workspace.folders() {
        rules.allow(folder, workspace.access.into())?;
    }
    Ok(vec![rules.finish()?])
}
