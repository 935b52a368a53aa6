//! Giving up the user and the capabilities that the helper has in its namespace.

use rustix::{
    process::{Gid, Uid},
    thread::{
        CapabilitySet, CapabilitySets, capabilities, set_capabilities, set_keep_capabilities, set_thread_groups,
        set_thread_res_gid, set_thread_res_uid,
    },
};

use crate::{
    Identity,
    error::{Result, Step},
};

/// Takes the sandboxes' user and group, and keeps the capabilities for the steps that remain.
pub(super) fn become_sandbox_user(identity: Identity) -> Result<()> {
    let Identity::Dropped(id) = identity else { return Ok(()) };
    let (uid, gid) = (Uid::from_raw(id), Gid::from_raw(id));
    set_keep_capabilities(true).step("keep capabilities")?;
    set_thread_groups(&[]).step("leave root's groups")?;
    set_thread_res_gid(gid, gid, gid).step("take the sandbox group")?;
    set_thread_res_uid(uid, uid, uid).step("take the sandbox user")?;
    // Leaving uid 0 empties the effective set even so.
    keep_only(capabilities(None).step("read capabilities")?.permitted)
}

pub(super) fn keep_only(kept: CapabilitySet) -> Result<()> {
    set_capabilities(None, CapabilitySets { effective: kept, permitted: kept, inheritable: kept })
        .step("drop capabilities")
}
