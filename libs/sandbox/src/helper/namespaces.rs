//! Creating, naming and entering namespaces.

use std::{
    fs,
    io::{Read, Write},
    os::fd::OwnedFd,
};

use nix::{
    sched::{CloneFlags, setns},
    sys::wait::waitpid,
    unistd::Pid,
};
use rustix::fs::{Mode, OFlags, open, openat};

use super::fork;
use crate::{
    Identity,
    error::{Result, Step},
};

/// Runs `init` as pid 1 of new user, pid and mount namespaces, and waits for it.
pub(super) fn run_as_init(identity: Identity, init: impl FnOnce()) -> Result<()> {
    let maps = identity.maps()?;
    let (mut mapped, tell_mapped) = std::io::pipe().step("make a pipe")?;
    let mut tell_mapped = Some(tell_mapped);
    let flags = CloneFlags::CLONE_NEWUSER | CloneFlags::CLONE_NEWPID | CloneFlags::CLONE_NEWNS;
    let child = fork::spawn(flags, || {
        // Only a process outside the namespace may map more ids than its own. If it fails to, this read does too.
        tell_mapped.take();
        if mapped.read_exact(&mut [0]).is_ok() {
            init();
        }
    })
    .step("create a user namespace")?;

    write_maps(child, identity, maps)?;
    tell_mapped.map_or(Ok(()), |mut pipe| pipe.write_all(&[1])).step("release the helper")?;
    // The executor learns of the helper's death from its socket, which this process must therefore not hold open.
    fork::close_from(0);
    let _ = waitpid(child, None);
    std::process::exit(0)
}

fn write_maps(child: Pid, identity: Identity, [uids, gids]: [String; 2]) -> Result<()> {
    let write = |file: &str, text: &str| {
        let path = format!("/proc/{child}/{file}");
        fs::write(&path, text).step_on("write", &path)
    };
    if identity == Identity::Inherited {
        // The kernel's price for letting a plain user map a group.
        write("setgroups", "deny")?;
    }
    write("uid_map", &uids)?;
    write("gid_map", &gids)
}

/// This process's namespaces. It goes on working once `/proc` is out of sight.
pub(super) struct Own(OwnedFd);

impl Own {
    pub fn open() -> Result<Self> {
        let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
        open("/proc/self/ns", flags, Mode::empty()).step_on("open", "/proc/self/ns").map(Self)
    }

    /// The namespace of this kind that the process is in now.
    pub fn get(&self, kind: &str) -> Result<OwnedFd> {
        openat(&self.0, kind, OFlags::RDONLY | OFlags::CLOEXEC, Mode::empty()).step_on("open the namespace", kind)
    }
}

/// Moves into a mount namespace, and to its root.
pub(super) fn enter_mounts(namespace: &OwnedFd) -> Result<()> {
    setns(namespace, CloneFlags::CLONE_NEWNS).step("enter a mount namespace")
}
