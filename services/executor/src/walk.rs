//! Visits every entry of a workspace folder, which code may be changing at the time.

use std::{
    ffi::CStr,
    os::fd::{AsFd, BorrowedFd},
    path::Path,
};

use rustix::{
    fs::{AtFlags, CWD, Dir, FileType, Mode, OFlags, Stat, openat, statat},
    io::Errno,
    path::Arg,
};

use coilpen_sandbox::reclaim;

/// Each level holds a descriptor and a stack frame.
pub(crate) const DEEPEST: usize = 200;

/// Folders are nested deeper than [`DEEPEST`], and what lies below was not visited.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct TooDeep;

/// Calls `visit` with the folder, name and status of everything beneath `root`. It follows no link, and it blocks.
pub(crate) fn walk(root: &Path, visit: &mut impl FnMut(BorrowedFd<'_>, &CStr, &Stat)) -> Result<(), TooDeep> {
    descend(CWD, root, 0, visit)
}

fn descend(
    parent: BorrowedFd<'_>,
    name: impl Arg + Copy,
    depth: usize,
    visit: &mut impl FnMut(BorrowedFd<'_>, &CStr, &Stat),
) -> Result<(), TooDeep> {
    if depth > DEEPEST {
        return Err(TooDeep);
    }
    let open = || {
        let how = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let folder = openat(parent, name, how, Mode::empty())?;
        // A folder can be readable and yet not searchable.
        statat(&folder, ".", AtFlags::empty())?;
        Ok((Dir::read_from(&folder)?, folder))
    };
    let opened = match open() {
        // Locking a folder must not hide what is in it.
        Err(Errno::ACCESS) => reclaim(parent, name).and_then(|_| open()),
        opened => opened,
    };
    // It has been removed or replaced meanwhile.
    let Ok((entries, folder)) = opened else { return Ok(()) };

    let mut outcome = Ok(());
    for entry in entries.map_while(Result::ok) {
        let name = entry.file_name();
        if name == c"." || name == c".." {
            continue;
        }
        let Ok(status) = statat(&folder, name, AtFlags::SYMLINK_NOFOLLOW) else { continue };
        visit(folder.as_fd(), name, &status);
        if FileType::from_raw_mode(status.st_mode) == FileType::Directory {
            outcome = descend(folder.as_fd(), name, depth + 1, visit).and(outcome);
        }
    }
    outcome
}
