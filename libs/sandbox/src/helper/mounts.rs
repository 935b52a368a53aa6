//! Mounts that are made in one namespace and attached in another.

use std::{
    os::fd::{AsRawFd, OwnedFd},
    path::Path,
};

use nix::errno::Errno;
use rustix::{
    fs::CWD,
    mount::{
        FsMountFlags, FsOpenFlags, MountAttrFlags, MoveMountFlags, OpenTreeFlags, fsconfig_create, fsconfig_set_string,
        fsmount, fsopen, move_mount, open_tree,
    },
};

use crate::error::{Result, Step};

/// For the folders of a task, which runs what it builds.
pub(super) const INERT: MountAttrFlags = MountAttrFlags::MOUNT_ATTR_NOSUID.union(MountAttrFlags::MOUNT_ATTR_NODEV);
/// For programs and libraries.
pub(super) const READ_ONLY: MountAttrFlags = INERT.union(MountAttrFlags::MOUNT_ATTR_RDONLY);
/// For whatever code can write to: nothing that it writes can be executed or loaded as a native library.
pub(super) const WRITABLE: MountAttrFlags = INERT.union(MountAttrFlags::MOUNT_ATTR_NOEXEC);
/// A device can be written to on a read-only mount. Its mode and times cannot.
pub(super) const DEVICE: MountAttrFlags = MountAttrFlags::MOUNT_ATTR_NOSUID.union(MountAttrFlags::MOUNT_ATTR_RDONLY);

const CLONE_TREE: OpenTreeFlags =
    OpenTreeFlags::OPEN_TREE_CLONE.union(OpenTreeFlags::OPEN_TREE_CLOEXEC).union(OpenTreeFlags::AT_RECURSIVE);

/// A mount that is not attached anywhere yet.
pub(super) struct Detached(pub OwnedFd);

impl Detached {
    /// A view of `path` and all that is mounted beneath it.
    pub fn bind(path: &Path, flags: MountAttrFlags) -> Result<Self> {
        let mount = Self(open_tree(CWD, path, CLONE_TREE).step_on("bind", path)?);
        mount.restrict(flags).step_on("restrict the mount of", path)?;
        Ok(mount)
    }

    /// The same for a folder that is open.
    pub fn bind_open(folder: &OwnedFd, flags: MountAttrFlags) -> Result<Self> {
        let mount = Self(open_tree(folder, "", CLONE_TREE | OpenTreeFlags::AT_EMPTY_PATH).step("bind a folder")?);
        mount.restrict(flags).step("restrict the mount of a folder")?;
        Ok(mount)
    }

    /// A new file system.
    pub fn create(kind: &str, options: &[(&str, &str)], flags: MountAttrFlags) -> rustix::io::Result<Self> {
        let context = fsopen(kind, FsOpenFlags::FSOPEN_CLOEXEC)?;
        for (name, value) in options {
            fsconfig_set_string(&context, *name, *value)?;
        }
        fsconfig_create(&context)?;
        fsmount(&context, FsMountFlags::FSMOUNT_CLOEXEC, flags).map(Self)
    }

    /// A `/proc` for this pid namespace. The kernel allows one only while a whole one is in sight, so make it before
    /// entering a jail. `None` where a container runtime has masked parts of that.
    pub fn proc() -> Result<Option<Self>> {
        match Self::create("proc", &[("subset", "pid"), ("hidepid", "invisible")], READ_ONLY | WRITABLE) {
            Err(rustix::io::Errno::PERM) => Ok(None),
            created => created.step("create a /proc").map(Some),
        }
    }

    /// A small folder in memory, owned by the current user. No rlimit counts its contents, so it has bounds of its own.
    pub fn memory_folder() -> Result<Self> {
        Self::create("tmpfs", &[("mode", "0700"), ("size", "16m"), ("nr_inodes", "2048")], WRITABLE)
            .step("create a tmpfs")
    }

    /// Adds `flags` to this mount and those beneath it, and cuts them off from mounts that the host makes later.
    pub fn restrict(&self, flags: MountAttrFlags) -> nix::Result<()> {
        self.set_attributes(flags, libc::AT_RECURSIVE)
    }

    /// Leaves the mounts beneath as they are.
    pub fn restrict_alone(&self, flags: MountAttrFlags) -> nix::Result<()> {
        self.set_attributes(flags, 0)
    }

    fn set_attributes(&self, flags: MountAttrFlags, reach: libc::c_int) -> nix::Result<()> {
        let attributes = libc::mount_attr {
            attr_set: flags.bits().into(),
            attr_clr: 0,
            propagation: libc::MS_PRIVATE,
            userns_fd: 0,
        };
        let (mount, how) = (self.0.as_raw_fd(), libc::AT_EMPTY_PATH | reach);
        // SAFETY: the kernel reads an empty C string and one `mount_attr` of the stated size, and keeps neither.
        let outcome = unsafe {
            libc::syscall(libc::SYS_mount_setattr, mount, c"".as_ptr(), how, &attributes, size_of_val(&attributes))
        };
        Errno::result(outcome).map(drop)
    }

    /// Attaches the mount in the current namespace.
    pub fn attach(&self, at: impl AsRef<Path>) -> Result<()> {
        move_mount(&self.0, "", CWD, at.as_ref(), MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH).step_on("mount", &at)
    }
}
