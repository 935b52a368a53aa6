//! One half of a workspace, held open. Everything here blocks.

use std::{
    os::fd::{AsFd, BorrowedFd, OwnedFd},
    path::{Path, PathBuf},
};

use coilpen_sandbox::reclaim;
use rustix::{
    fs::{CWD, Mode, mkdirat, renameat},
    io::Errno,
};
use uuid::Uuid;

use super::{DEFAULT_REPOSITORY, Lease, Owner, create_private, init_repository};
use crate::error::{OnPath, Result};

/// The folder of repositories in a bot's half.
pub(crate) const REPOS: &str = "repos";

/// Which half of a lasting workspace.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Half<'a> {
    Git { bot_id: &'a str },
    Scratch { bot_id: &'a str, thread_id: &'a str },
}

impl Half<'_> {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Git { .. } => "git",
            Self::Scratch { .. } => "scratch",
        }
    }
}

/// A `git` or `scratch` folder. No sweeper removes a lasting one while this is held.
///
/// The handles that it gives out are `O_PATH`: good for the `*at` calls, and to be reopened as "." for a listing.
pub(crate) struct Folder {
    base: OwnedFd,
    name: &'static str,
    path: PathBuf,
    tenants_home: PathBuf,
    pub owner: Owner,
    lease: Option<Lease>,
}

impl Folder {
    pub(super) fn make(
        base: &Path,
        name: &'static str,
        tenants_home: &Path,
        owner: Owner,
        lease: Option<Lease>,
    ) -> Result<Self> {
        let handle = match reclaim(CWD, base) {
            Err(Errno::NOENT) => create_private(base).and_then(|()| reclaim(CWD, base).on("open", base))?,
            opened => opened.on("open", base)?,
        };
        let (path, top) = (base.join(name), folder_in(&handle, name).on("prepare the workspace folder", name)?);
        // A root executor's sandboxes are one user on one tier and another on the other, and the operator can choose a
        // third. The top goes last, so that a hand-over that is cut short is taken up again.
        if !owner.owns(&top).on("examine the folder", name)? {
            owner.give_contents(&path);
            owner.give(&top).on("hand over the folder", name)?;
        }
        Ok(Self { base: handle, name, path, tenants_home: tenants_home.to_owned(), owner, lease })
    }

    /// Code cannot replace the folder itself. Nothing may be joined to this path, as all beneath it is the code's.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The folder above, on the same file system. No sandbox sees it, so things can be put together there.
    pub fn base(&self) -> BorrowedFd<'_> {
        self.base.as_fd()
    }

    pub fn tenants_home(&self) -> &Path {
        &self.tenants_home
    }

    pub fn is_lasting(&self) -> bool {
        self.lease.is_some()
    }

    /// Opens the folder, whatever code has done to its mode.
    pub fn open(&self) -> rustix::io::Result<OwnedFd> {
        reclaim(&self.base, self.name)
    }

    /// Opens `repos` in a bot's half, having made or repaired it.
    pub fn repos(&self) -> Result<OwnedFd> {
        self.open().and_then(|top| self.sandbox_folder_in(&top, REPOS)).on("prepare the workspace folder", REPOS)
    }

    /// Makes or repairs `repos/default` in a bot's half. Only one that lasts is worth making a git repository.
    pub fn ensure_default_repository(&self) -> Result<()> {
        let name = DEFAULT_REPOSITORY;
        let default = self.sandbox_folder_in(&self.repos()?, name).on("prepare the workspace folder", name)?;
        // On a full volume a run must still start, to delete.
        if self.is_lasting()
            && let Err(error) = init_repository(&default, self.owner)
        {
            tracing::warn!(%error, "a default repository could not be initialised");
        }
        Ok(())
    }

    fn sandbox_folder_in(&self, parent: &OwnedFd, name: &str) -> rustix::io::Result<OwnedFd> {
        let folder = folder_in(parent, name)?;
        self.owner.give(&folder).map(|()| folder)
    }
}

/// Opens a folder, making it if need be. A sandbox may be changing `parent` at this moment, hence the attempts.
pub(crate) fn folder_in(parent: impl AsFd, name: &str) -> rustix::io::Result<OwnedFd> {
    for _ in 0..8 {
        let repaired = match reclaim(&parent, name) {
            Err(Errno::NOENT) => mkdirat(&parent, name, Mode::RWXU),
            // Code has put a file or a link in the folder's place. It is the code's data, so it is kept.
            Err(Errno::NOTDIR | Errno::LOOP) => {
                renameat(&parent, name, &parent, format!("{name}.displaced-{}", Uuid::new_v4().simple()))
            }
            opened => return opened,
        };
        if !matches!(repaired, Ok(()) | Err(Errno::EXIST | Errno::NOENT)) {
            repaired?;
        }
    }
    Err(Errno::BUSY)
}
