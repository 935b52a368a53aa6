//! Changes a file's mode or times on a sandbox's behalf.
//!
//! Landlock does not cover these calls, and on its tier a sandbox owns whatever the executor's user owns. Ignoring them
//! would not do: `Path.touch` takes a successful `utime` to mean that the file exists. So the executor opens the file
//! itself, checks where that descriptor leads, and changes it through the same descriptor. The sandbox has no moment at
//! which to swap one file for another.

#![allow(non_upper_case_globals)]

use std::{
    ffi::OsStr,
    fs,
    os::{
        fd::{AsRawFd, OwnedFd},
        unix::{ffi::OsStrExt, fs::FileExt},
    },
    path::{Path, PathBuf},
};

use libc::{
    AT_EMPTY_PATH, AT_FDCWD, AT_SYMLINK_NOFOLLOW, SYS_fchmod, SYS_fchmodat, SYS_fchown, SYS_fchownat, SYS_utimensat,
};
use nix::errno::Errno;
use rustix::fs::{
    AtFlags, CWD, Mode, OFlags, ResolveFlags, Timespec, Timestamps, UTIME_NOW, chmod, open, openat2, utimensat,
};

use super::Reason;
use crate::seccomp::{Answer, Call};

/// The same on every architecture, and missing from libc on some.
const SYS_fchmodat2: i64 = 452;
const PAGE_BYTES: usize = 4096;

/// A file, as a call names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Target {
    folder: i32,
    /// The address of a path, or 0 for the file that `folder` is open on.
    path: u64,
    flags: i32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Attribute {
    Mode(u32),
    Owner,
    /// The address of two `timespec`s, or 0 for the present.
    Times(u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Change(Target, Attribute);

impl Change {
    pub fn of(call: &Call) -> Option<Self> {
        let [first, second, third, ..] = call.arguments;
        let open_file = Target { folder: call.int(0), path: 0, flags: 0 };
        let at = |flags| Target { folder: call.int(0), path: second, flags };
        #[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
        let named = |flags| Target { folder: AT_FDCWD, path: first, flags };
        let mode = |index| Attribute::Mode(call.int(index) as u32);
        Some(match call.number {
            SYS_fchmod => Self(open_file, mode(1)),
            SYS_fchmodat => Self(at(0), mode(2)),
            SYS_fchmodat2 => Self(at(call.int(3)), mode(2)),
            SYS_fchown => Self(open_file, Attribute::Owner),
            SYS_fchownat => Self(at(call.int(4)), Attribute::Owner),
            SYS_utimensat => Self(at(call.int(3)), Attribute::Times(third)),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_chmod => Self(named(0), mode(1)),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_chown => Self(named(0), Attribute::Owner),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_lchown => Self(named(AT_SYMLINK_NOFOLLOW), Attribute::Owner),
            _ => return None,
        })
    }
}

enum Failure {
    /// What the kernel itself would have said.
    Ordinary(Errno),
    Refused(Reason),
}

impl From<rustix::io::Errno> for Failure {
    fn from(errno: rustix::io::Errno) -> Self {
        Self::Ordinary(Errno::from_raw(errno.raw_os_error()))
    }
}

/// `is_waiting` says whether the caller's thread id still means the caller. It blocks.
pub(super) fn apply(
    Change(target, attribute): &Change,
    call: &Call,
    folders: &[PathBuf],
    is_waiting: impl Fn() -> bool,
) -> Result<Answer, Reason> {
    let change = || {
        let file = target.open(call.thread)?;
        let own_name = format!("/proc/self/fd/{}", file.as_raw_fd());
        let inside = fs::read_link(&own_name).is_ok_and(|path| folders.iter().any(|folder| path.starts_with(folder)));
        if !inside || !is_waiting() {
            return Err(Failure::Refused(Reason::OutsideWorkspace));
        }
        match *attribute {
            // Never setuid or setgid: the executor may be root.
            Attribute::Mode(mode) => Ok(chmod(own_name, Mode::from_raw_mode(mode & 0o1777))?),
            Attribute::Times(address) => Ok(utimensat(CWD, own_name, &times(call.thread, address)?, AtFlags::empty())?),
            // Ignored. As uid 0, `tarfile` asks for it first, and would skip the mode and times if it failed.
            Attribute::Owner => Ok(()),
        }
    };
    match change() {
        Ok(()) => Ok(Answer::Done),
        Err(Failure::Ordinary(errno)) => Ok(Answer::Fail(errno)),
        Err(Failure::Refused(reason)) => Err(reason),
    }
}

impl Target {
    fn open(&self, thread: i32) -> Result<OwnedFd, Failure> {
        let name = if self.path == 0 { Vec::new() } else { path_at(thread, self.path)? };
        let name = Path::new(OsStr::from_bytes(&name));
        if self.path != 0 && name.as_os_str().is_empty() && self.flags & AT_EMPTY_PATH == 0 {
            return Err(Failure::Ordinary(Errno::ENOENT));
        }
        let mut how = OFlags::PATH | OFlags::CLOEXEC;
        let callers = |entry: String| open(format!("/proc/{thread}/{entry}"), how, Mode::empty());
        // glibc changes a file that it holds open by way of this name.
        if let Some(number) = name.to_str().and_then(|name| name.strip_prefix("/proc/self/fd/")?.parse::<u32>().ok()) {
            return Ok(callers(format!("fd/{number}"))?);
        }
        let base = callers(if self.folder == AT_FDCWD { "cwd".into() } else { format!("fd/{}", self.folder) })?;
        if name.as_os_str().is_empty() {
            return Ok(base);
        }
        how.set(OFlags::NOFOLLOW, self.flags & AT_SYMLINK_NOFOLLOW != 0);
        // The executor can follow the links in any sandbox's `/proc` folder, and the caller cannot.
        Ok(openat2(base, name, how, Mode::empty(), ResolveFlags::NO_MAGICLINKS)?)
    }
}

/// Not `process_vm_readv`, which older container runtimes forbid.
fn read_memory(thread: i32, address: u64, buffer: &mut [u8]) -> Result<(), Failure> {
    let memory = fs::File::open(format!("/proc/{thread}/mem")).map_err(|_| Failure::Refused(Reason::CannotInspect))?;
    memory.read_exact_at(buffer, address).map_err(|_| Failure::Ordinary(Errno::EFAULT))
}

fn path_at(thread: i32, address: u64) -> Result<Vec<u8>, Failure> {
    let mut path = Vec::new();
    while path.len() < libc::PATH_MAX as usize {
        // To the end of the page and no further: the next may not be mapped.
        let (start, next) = (path.len(), address.wrapping_add(path.len() as u64));
        path.resize(start + PAGE_BYTES - next as usize % PAGE_BYTES, 0);
        read_memory(thread, next, &mut path[start..])?;
        if let Some(end) = path.iter().position(|&byte| byte == 0) {
            path.truncate(end);
            return Ok(path);
        }
    }
    Err(Failure::Ordinary(Errno::ENAMETOOLONG))
}

fn times(thread: i32, address: u64) -> Result<Timestamps, Failure> {
    let mut words = [0, UTIME_NOW, 0, UTIME_NOW].map(i64::to_ne_bytes);
    if address != 0 {
        read_memory(thread, address, words.as_flattened_mut())?;
    }
    let time = |index: usize| Timespec {
        tv_sec: i64::from_ne_bytes(words[index]),
        tv_nsec: i64::from_ne_bytes(words[index + 1]),
    };
    Ok(Timestamps { last_access: time(0), last_modification: time(2) })
}
