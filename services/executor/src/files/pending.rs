//! A file that is being written, out of every sandbox's sight. Everything here blocks.
//!
//! It has no name until it is whole, so a crash leaves nothing. Where it must have one (on NFS, and for the instant
//! before it replaces another) that is in `uploads`, which later writes clear of whatever was abandoned.

use std::{
    fs::File,
    os::fd::{AsFd, OwnedFd},
    sync::Arc,
};

use coilpen_proto::time;
use rustix::{
    fs::{AtFlags, CWD, Mode, OFlags, linkat, openat, renameat, unlinkat},
    io::{Errno, Result},
};
use uuid::Uuid;

use super::place::{names_in, path_of, status_of};
use crate::workspace::{Folder, folder_in};

/// Far longer than an upload may stay silent.
const ABANDONED_AFTER_SECONDS: i64 = 3600;
const MODE: Mode = Mode::from_raw_mode(0o644);

pub(super) struct Pending {
    pub file: File,
    folder: Arc<Folder>,
    /// `uploads`, and its name there.
    named: Option<(OwnedFd, String)>,
}

impl Pending {
    pub fn new(folder: Arc<Folder>) -> Result<Self> {
        let how = OFlags::WRONLY | OFlags::CLOEXEC;
        let (file, named) = match openat(folder.base(), ".", how | OFlags::TMPFILE, MODE) {
            Err(Errno::OPNOTSUPP) => {
                let (uploads, name) = free_name(&folder)?;
                (openat(&uploads, &name, how | OFlags::CREATE | OFlags::EXCL, MODE)?, Some((uploads, name)))
            }
            opened => (opened?, None),
        };
        let pending = Self { file: file.into(), folder, named };
        pending.folder.owner.give(&pending.file).map(|()| pending)
    }

    /// Fails with `EXIST` if anything has the name.
    pub fn create_as(&self, parent: impl AsFd, name: &[u8]) -> Result<()> {
        linkat(CWD, path_of(&self.file), parent, name, AtFlags::SYMLINK_FOLLOW)
    }

    /// A link that has the name is replaced, and not followed.
    pub fn replace(&mut self, parent: impl AsFd, name: &[u8]) -> Result<()> {
        let named = match self.named.take() {
            Some(named) => named,
            None => free_name(&self.folder)
                .and_then(|(uploads, own)| self.create_as(&uploads, own.as_bytes()).map(|()| (uploads, own)))?,
        };
        let (uploads, own) = self.named.insert(named);
        renameat(uploads, own.as_str(), parent, name)
    }

    /// Leaves the file with no name but the one that it was given.
    pub fn drop_own_name(&mut self) {
        if let Some((uploads, name)) = self.named.take() {
            let _ = unlinkat(uploads, name, AtFlags::empty());
        }
    }
}

impl Drop for Pending {
    fn drop(&mut self) {
        self.drop_own_name();
    }
}

fn free_name(folder: &Folder) -> Result<(OwnedFd, String)> {
    let uploads = folder_in(folder.base(), "uploads")?;
    let long_ago = time::now().seconds - ABANDONED_AFTER_SECONDS;
    for name in names_in(&uploads)? {
        if status_of(&uploads, &name).is_ok_and(|status| status.st_ctime < long_ago) {
            let _ = unlinkat(&uploads, name, AtFlags::empty());
        }
    }
    Ok((uploads, Uuid::new_v4().simple().to_string()))
}
