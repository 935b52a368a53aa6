//! Gives a waiting sandbox its workspace.

use std::os::fd::OwnedFd;

use rustix::fs::{Mode, OFlags, ResolveFlags, open, openat2};

use super::{
    mounts::{self, Detached},
    namespaces,
};
use crate::{
    Jail, Workspace,
    error::{Result, Step},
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
    let inert = mounts::READ_ONLY | mounts::WRITABLE;
    let mission = open_mission(workspace)?.map(|folder| Detached::bind_open(&folder, inert)).transpose()?;
    namespaces::enter_mounts(sandbox_mounts)?;
    mission.iter().try_for_each(|mission| mission.attach(layout::MISSION))?;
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
    if let Some(mission) = open_mission(workspace)? {
        rules.allow_open(mission, Grant::Inspect)?;
    }
    Ok(vec![rules.finish()?])
}

/// Other sandboxes may be putting a link in the repository's place at this moment, so none is followed.
fn open_mission(workspace: &Workspace) -> Result<Option<OwnedFd>> {
    let Some((top, path)) = &workspace.mission else { return Ok(None) };
    let (how, within) =
        (OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC, ResolveFlags::BENEATH | ResolveFlags::NO_SYMLINKS);
    let opened = open(top, how, Mode::empty()).and_then(|top| openat2(top, path, how, Mode::empty(), within));
    opened.step("open the mission's repository").map(Some)
}
