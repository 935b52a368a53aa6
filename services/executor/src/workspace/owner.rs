//! The host user to whom the files of a workspace belong.

use std::{os::fd::AsFd, path::Path};

use coilpen_sandbox::Identity;
use rustix::{
    fs::{AtFlags, Gid, Uid, chownat, fstat},
    process::{getegid, geteuid},
};

use crate::walk::walk;

/// The sandbox user. It is `None` for an executor that is not root, whose files are its sandboxes' already.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Owner(Option<(Uid, Gid)>);

impl Owner {
    pub(super) fn of(identity: Identity) -> Self {
        Self(match identity {
            Identity::Dropped(id) => Some((Uid::from_raw(id), Gid::from_raw(id))),
            Identity::Inherited => geteuid().is_root().then(|| (geteuid(), getegid())),
        })
    }

    /// Hands over one open file or folder.
    pub fn give(self, entry: impl AsFd) -> rustix::io::Result<()> {
        match self.0 {
            Some((uid, gid)) if !self.owns(&entry)? => chownat(entry, "", Some(uid), Some(gid), AtFlags::EMPTY_PATH),
            _ => Ok(()),
        }
    }

    /// Hands over all that is beneath `top`, following no link, and not `top` itself. It blocks.
    pub fn give_contents(self, top: &Path) {
        let Some((uid, gid)) = self.0 else { return };
        // An entry that cannot be reached, or has just gone, is no reason to fail.
        let _ = walk(top, &mut |parent, name, _| {
            let _ = chownat(parent, name, Some(uid), Some(gid), AtFlags::SYMLINK_NOFOLLOW);
        });
    }

    pub(super) fn owns(self, entry: impl AsFd) -> rustix::io::Result<bool> {
        self.0.map_or(Ok(true), |(uid, _)| Ok(fstat(entry)?.st_uid == uid.as_raw()))
    }
}
