//! The folder that holds one bot's repositories. Code may be changing it, so no link is followed. Everything here blocks.

use std::{collections::BTreeSet, fs, os::fd::OwnedFd, path::Path};

use coilpen_proto::{
    internal::RepoOwner,
    location::check_repo_id,
    v1::{Repository, WorkspacePath},
};
use coilpen_sandbox::{reclaim, remove_tree};
use rustix::{
    fs::{AtFlags, CWD, Dir, Mode, OFlags, RenameFlags, openat, renameat, renameat_with, statat, unlinkat},
    io::Errno,
};
use uuid::Uuid;

use super::{
    clone::CLONE,
    error::RepoError,
    head::{Head, folder},
    staging::Stage,
};
use crate::{
    Shared,
    disk::{Account, Full, Room},
    error::OnPath,
    workspace::{Folder, Half, REPOS, init_repository},
};

/// The bot's folder is leased for as long as this is held.
pub(super) struct Shelf {
    pub git: Folder,
    repos: OwnedFd,
    account: Account,
}

impl Shelf {
    pub fn open(shared: &Shared, owner: &RepoOwner) -> Result<Self, RepoError> {
        Self::of(shared, owner, shared.workspaces.lease(&owner.tenant_id, Half::Git { bot_id: &owner.bot_id })?)
    }

    /// `None` for a bot that has no folder yet. Looking does not give it one.
    pub fn open_existing(shared: &Shared, owner: &RepoOwner) -> Result<Option<Self>, RepoError> {
        let git = shared.workspaces.lease_existing(&owner.tenant_id, Half::Git { bot_id: &owner.bot_id })?;
        git.map(|git| Self::of(shared, owner, git)).transpose()
    }

    fn of(shared: &Shared, owner: &RepoOwner, git: Folder) -> Result<Self, RepoError> {
        let account = shared.disk.account(&git, Room { bytes: owner.disk_bytes, inodes: owner.inodes });
        Ok(Self { repos: git.repos()?, account, git })
    }

    pub fn tree(&self, id: &str) -> Option<OwnedFd> {
        folder(&self.repos, id)
    }

    pub fn describe(&self, id: &str) -> Option<Repository> {
        self.tree(id).map(|_| described(id, Head::read(&self.repos, id)))
    }

    /// The first `limit` folders, in order, whose names are ids and come after this one.
    pub fn list(&self, after: &str, limit: usize) -> Result<Vec<Repository>, RepoError> {
        let listing = openat(&self.repos, ".", OFlags::RDONLY | OFlags::CLOEXEC, Mode::empty()).and_then(Dir::new);
        let mut first = BTreeSet::new();
        for entry in listing.on("list", REPOS)?.map_while(Result::ok) {
            let Ok(id) = entry.file_name().to_str() else { continue };
            if id > after && check_repo_id(id).is_ok() && folder(&self.repos, id).is_some() {
                first.insert(id.to_owned());
                if first.len() > limit {
                    first.pop_last();
                }
            }
        }
        Ok(first.iter().filter_map(|id| self.describe(id)).collect())
    }

    pub fn require_free(&self, id: &str) -> Result<(), RepoError> {
        match statat(&self.repos, id, AtFlags::SYMLINK_NOFOLLOW) {
            Ok(_) => Err(RepoError::Exists(id.into())),
            Err(_) => Ok(()),
        }
    }

    /// Holds room in the quota for what a stage has so far.
    pub fn reserve_for(&self, stage: &Path) -> Result<(), RepoError> {
        self.account.reserve(Room::used_by(stage)).map_err(|why| match why {
            Full::Quota => RepoError::Quota,
            Full::Volume => RepoError::Volume,
        })
    }

    pub fn create(&self, id: &str, stage: Stage) -> Result<Repository, RepoError> {
        let (path, owner) = (stage.folder().join(CLONE), self.git.owner);
        let tree = fs::create_dir(&path).and_then(|()| fs::File::open(&path)).on("create", &path)?;
        owner.give(&tree).map_err(Into::into).and_then(|()| init_repository(&tree, owner)).on("initialise", &path)?;
        self.reserve_for(&stage.folder())?;
        self.place(id, stage)
    }

    /// Moves the stage's repository in, in one step.
    pub fn place(&self, id: &str, stage: Stage) -> Result<Repository, RepoError> {
        let path = stage.folder().join(CLONE);
        // Read first, since code can change it from the moment that it arrives.
        let head = Head::read(reclaim(CWD, stage.folder()).on("open", &path)?, CLONE);
        let moved = match renameat_with(CWD, &path, &self.repos, id, RenameFlags::NOREPLACE) {
            // NFS lacks the flag. A plain rename of a folder can replace only an empty one.
            Err(Errno::INVAL) => renameat(CWD, &path, &self.repos, id),
            moved => moved,
        };
        stage.end();
        match moved {
            Err(Errno::EXIST | Errno::NOTEMPTY | Errno::NOTDIR) => return Err(RepoError::Exists(id.into())),
            moved => moved.on("move", &path)?,
        }
        self.account.measure();
        Ok(described(id, head))
    }

    /// Removes whatever has the name, so that the id can be used again.
    pub fn remove(&self, id: &str) -> Result<(), RepoError> {
        match unlinkat(&self.repos, id, AtFlags::empty()) {
            Err(Errno::NOENT) => return Err(RepoError::NotFound(id.into())),
            Err(Errno::ISDIR) => self.remove_folder(id)?,
            removed => removed.on("remove", id)?,
        }
        self.account.measure();
        Ok(())
    }

    /// It is set aside within the workspace, where whatever running code still writes into it counts against the quota.
    fn remove_folder(&self, id: &str) -> Result<(), RepoError> {
        let top = self.git.open().on("open", self.git.path())?;
        let aside = format!("{id}.deleted-{}", Uuid::new_v4().simple());
        reclaim(&self.repos, id).and_then(|_| renameat(&self.repos, id, &top, &aside)).on("move", id)?;
        // `remove_tree` follows no link in the last name, and code cannot replace those before it.
        if let Err(error) = remove_tree(&self.git.path().join(&aside)) {
            tracing::warn!(%error, folder = aside, "part of a deleted repository was left in its workspace");
        }
        Ok(())
    }
}

pub(super) fn described(id: &str, Head { branch, commit }: Head) -> Repository {
    let path = WorkspacePath { repo_id: id.into(), ..Default::default() }.display();
    Repository { repo_id: id.into(), path, branch, commit }
}
