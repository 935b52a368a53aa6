//! Builds the read-only root that a zygote and its sandboxes see.

use std::{
    fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

use nix::{
    mount::{MntFlags, MsFlags, mount, umount2},
    sched::{CloneFlags, unshare},
    sys::stat::{Mode, umask},
    unistd::{chdir, fchdir, pivot_root},
};

use super::mounts::{self, Detached};
use crate::{
    Jail,
    error::{Result, Step},
    layout,
};

/// Inside its user namespace a sandbox has no mapped id, and the kernel shows every such id as 65534.
const FILES: [(&str, &str); 4] = [
    ("/etc/passwd", "sandbox:x:65534:65534::/coilpen/home:/bin/sh\n"),
    ("/etc/group", "sandbox:x:65534:\n"),
    ("/etc/hosts", "127.0.0.1 localhost sandbox\n::1 localhost\n"),
    ("/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files\n"),
];
const LINKS: [(&str, &str); 4] = [
    ("/dev/fd", "/proc/self/fd"),
    ("/dev/stdin", "/proc/self/fd/0"),
    ("/dev/stdout", "/proc/self/fd/1"),
    ("/dev/stderr", "/proc/self/fd/2"),
];
/// `/tmp` is there so that writing to it fails as read-only, which explains more than "no such folder".
const FOLDERS: [&str; 8] = [
    layout::GIT,
    layout::SCRATCH,
    layout::MISSION,
    layout::SESSION_HOME,
    layout::HOME,
    layout::SHARED_MEMORY,
    "/proc",
    "/tmp",
];

/// One thing to put in the new root, taken hold of while the host's files are still in sight.
enum Entry {
    Folder(Detached),
    File(Detached),
    Link(PathBuf),
}

impl Entry {
    fn of(path: &Path) -> Result<Self> {
        let kind = fs::symlink_metadata(path).step_on("inspect", path)?.file_type();
        if kind.is_symlink() {
            return fs::read_link(path).step_on("read the link", path).map(Self::Link);
        }
        let mount = Detached::bind(path, mounts::READ_ONLY)?;
        Ok(if kind.is_dir() { Self::Folder(mount) } else { Self::File(mount) })
    }

    fn place(&self, at: &Path) -> Result<()> {
        match self {
            Self::Folder(mount) => fs::create_dir_all(at).step_on("create", at).and_then(|()| mount.attach(at)),
            Self::File(mount) => write(at, "").and_then(|()| mount.attach(at)),
            Self::Link(target) => link(at, target),
        }
    }
}

fn make_parent(path: &Path) -> Result<()> {
    path.parent().map_or(Ok(()), |parent| fs::create_dir_all(parent).step_on("create", parent))
}

fn write(path: &Path, text: &str) -> Result<()> {
    // It may lie within a folder that has been mounted already, and then it is the host's own.
    if path.exists() {
        return Ok(());
    }
    make_parent(path)?;
    fs::write(path, text).step_on("create", path)
}

pub(super) fn link(path: &Path, target: &Path) -> Result<()> {
    make_parent(path)?;
    symlink(target, path).step_on("create the link", path)
}

/// Moves this process into a new mount namespace that holds the jail and nothing else.
pub(super) fn enter(jail: &Jail) -> Result<()> {
    unshare(CloneFlags::CLONE_NEWNS).step("create a mount namespace")?;
    // `pivot_root` refuses shared mounts.
    mount(None::<&str>, "/", None::<&str>, MsFlags::MS_REC | MsFlags::MS_PRIVATE, None::<&str>)
        .step("make the mounts private")?;

    let mut entries = Vec::new();
    for path in &jail.system {
        entries.push((path.as_path(), Entry::of(path)?));
    }
    for (host, inside) in &jail.placed {
        entries.push((inside, Entry::Folder(Detached::bind(host, mounts::READ_ONLY)?)));
    }
    for folder in &jail.writable {
        entries.push((folder, Entry::Folder(Detached::bind(folder, mounts::INERT)?)));
    }
    for device in layout::DEVICES.map(Path::new) {
        entries.push((device, Entry::File(Detached::bind(device, mounts::DEVICE)?)));
    }

    let root = Detached::create("tmpfs", &[("mode", "0755")], mounts::WRITABLE).step("create the jail's root")?;
    // The new root must be attached somewhere before the pivot, and every host has this folder.
    root.attach("/dev")?;
    fchdir(&root.0).step("enter the jail's root")?;
    // With both arguments the same, the old root ends up stacked on the new one, and needs no folder to wait in.
    pivot_root(".", ".").step("switch to the jail's root")?;
    umount2(".", MntFlags::MNT_DETACH).step("detach the host's files")?;
    chdir("/").step("enter the jail's root")?;

    // The host's files are gone now, so no link can lead the rest astray.
    umask(Mode::from_bits_truncate(0o022));
    for folder in FOLDERS {
        fs::create_dir_all(folder).step_on("create", folder)?;
    }
    for (path, text) in FILES {
        write(Path::new(path), text)?;
    }
    for (path, target) in LINKS {
        link(Path::new(path), Path::new(target))?;
    }
    // A folder must be in place before anything that is mounted within it.
    entries.sort_by_key(|(path, _)| *path);
    for (path, entry) in &entries {
        entry.place(path)?;
    }
    root.restrict_alone(mounts::READ_ONLY).step("make the jail read-only")
}
