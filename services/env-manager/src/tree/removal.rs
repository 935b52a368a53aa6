//! Removes a tree of any depth and any modes, in which a killed process may not yet have stopped writing.

use std::{
    io,
    os::fd::{AsFd, AsRawFd, OwnedFd},
    path::Path,
    thread,
    time::Duration,
};

use rustix::{
    fs::{AtFlags, CWD, Dir, Mode, OFlags, chmod, openat, renameat, unlinkat},
    io::{Errno, Result},
    path::Arg,
};

const ATTEMPTS: u32 = 20;
const PAUSE: Duration = Duration::from_millis(50);

/// `root` itself must be out of every task's reach. No link is followed.
pub fn remove(root: &Path) -> io::Result<()> {
    let mut moved = 0;
    for _ in 1..ATTEMPTS {
        if flatten_away(root, &mut moved).is_ok() || !root.exists() {
            return Ok(());
        }
        thread::sleep(PAUSE);
    }
    Ok(flatten_away(root, &mut moved)?)
}

/// Each pass moves the second level up to the first, so neither the stack nor the open files grow with the depth.
fn flatten_away(root: &Path, moved: &mut u64) -> Result<()> {
    let top = enter(CWD, root)?;
    let mut is_empty = false;
    while !is_empty {
        is_empty = true;
        unlink_files(&top, |name| {
            is_empty = false;
            let folder = enter(&top, name)?;
            unlink_files(&folder, |inner| {
                // Moving a folder takes the right to write to it.
                enter(&folder, inner)?;
                *moved += 1;
                renameat(&folder, inner, &top, format!("moved-{}-{moved}", std::process::id()))
            })?;
            unlinkat(&top, name, AtFlags::REMOVEDIR)
        })?;
    }
    unlinkat(CWD, root, AtFlags::REMOVEDIR)
}

fn enter(parent: impl AsFd, name: impl Arg) -> Result<OwnedFd> {
    let handle =
        openat(parent, name, OFlags::PATH | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty())?;
    // `fchmod` refuses such a handle, and the name may be a link by now.
    chmod(format!("/proc/self/fd/{}", handle.as_raw_fd()), Mode::RWXU)?;
    openat(handle, ".", OFlags::RDONLY | OFlags::CLOEXEC, Mode::empty())
}

fn unlink_files(folder: &OwnedFd, mut on_folder: impl FnMut(&std::ffi::CStr) -> Result<()>) -> Result<()> {
    for entry in Dir::read_from(folder)?.collect::<Result<Vec<_>>>()? {
        let name = entry.file_name();
        if name != c"." && name != c".." {
            match unlinkat(folder, name, AtFlags::empty()) {
                Err(Errno::ISDIR) => on_folder(name)?,
                other => other?,
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::{fs, os::unix::fs::symlink};

    use super::*;

    #[test]
    fn a_tree_deeper_than_any_path_goes_and_what_it_links_to_stays() {
        let parent = tempfile::tempdir().unwrap();
        let (root, outside) = (parent.path().join("root"), parent.path().join("outside"));
        fs::create_dir_all(outside.join("kept")).unwrap();
        fs::create_dir_all(root.join("closed/inner")).unwrap();
        symlink(&outside, root.join("closed/link")).unwrap();
        chmod(root.join("closed"), Mode::empty()).unwrap();
        (0..2500).fold(enter(CWD, &root).unwrap(), |folder, _| {
            rustix::fs::mkdirat(&folder, "d", Mode::RWXU).unwrap();
            enter(folder, "d").unwrap()
        });
        remove(&root).unwrap();
        assert!(!root.exists() && outside.join("kept").exists());
    }
}
