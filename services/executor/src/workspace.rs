//! The folders that executions write to.
//!
//! ```text
//! key                              names everything below
//! TENANT/bots/BOT/git/repos/default
//! TENANT/threads/THREAD/scratch
//! ```
//!
//! Each name in capitals is a keyed hash, so a caller's label never becomes part of a path, and no sandbox can work
//! out another's folder.

use std::{
    fs::{self, DirBuilder},
    io::{ErrorKind, Write},
    os::{fd::OwnedFd, unix::fs::DirBuilderExt},
    path::{Path, PathBuf},
};

use coilpen_proto::v1::Context;
use coilpen_sandbox::{Identity, Workspace};
use hmac::{Hmac, KeyInit, Mac};
use rustix::{
    fs::{AtFlags, CWD, Gid, Mode, Uid, chownat, fstat, mkdirat, renameat},
    io::Errno,
};
use sha2::Sha256;
use uuid::Uuid;

use crate::{
    error::{Error, OnPath, Result},
    removal::{reclaim, remove_tree},
};

const KEY_BYTES: usize = 32;
const NAME_BYTES: usize = 16;

#[derive(Clone)]
pub(crate) struct Workspaces {
    root: PathBuf,
    throwaways: PathBuf,
    namer: Hmac<Sha256>,
    owner: Identity,
}

/// A workspace that is ready for a sandbox.
pub(crate) struct Prepared {
    pub workspace: Workspace,
    throwaway: Option<PathBuf>,
}

impl Workspaces {
    /// Workspaces that last are under `root`, and the others under `throwaways`.
    pub fn open(root: &Path, throwaways: PathBuf, owner: Identity) -> Result<Self> {
        create_private(root)?;
        let root = root.canonicalize().on("resolve", root)?;
        let namer = Hmac::new_from_slice(&key(&root)?).map_err(|error| Error::Other(error.to_string()))?;
        Ok(Self { root, throwaways, namer, owner })
    }

    /// Makes the folders, or repairs what earlier code did to them. It blocks.
    pub fn prepare(&self, tenant: &str, context: &Context) -> Result<Prepared> {
        let Context { bot_id, thread_id, .. } = context;
        let (bot, thread, throwaway) = if thread_id.is_empty() {
            let folder = self.throwaways.join(Uuid::new_v4().simple().to_string());
            (folder.clone(), folder.clone(), Some(folder))
        } else {
            let home = self.root.join(self.name(&[tenant]));
            let bot = home.join("bots").join(self.name(&[tenant, bot_id]));
            (bot, home.join("threads").join(self.name(&[tenant, bot_id, thread_id])), None)
        };
        let git = self.ensure(&bot, &["git", "repos", "default"])?;
        Ok(Prepared { workspace: Workspace { git, scratch: self.ensure(&thread, &["scratch"])? }, throwaway })
    }

    fn name(&self, labels: &[&str]) -> String {
        let mut namer = self.namer.clone();
        for label in labels {
            // The length keeps ("ab", "c") apart from ("a", "bc").
            namer.update(&(label.len() as u64).to_le_bytes());
            namer.update(label.as_bytes());
        }
        hex::encode(&namer.finalize().into_bytes()[..NAME_BYTES])
    }

    /// Makes a chain of the sandbox user's folders under the executor's own `base`, and returns the first.
    fn ensure(&self, base: &Path, chain: &[&str]) -> Result<PathBuf> {
        let mut parent = match reclaim(CWD, base) {
            Err(Errno::NOENT) => create_private(base).and_then(|()| reclaim(CWD, base).on("open", base))?,
            opened => opened.on("open", base)?,
        };
        for name in chain {
            parent = self.folder_in(&parent, name).on("prepare the workspace folder", name)?;
        }
        Ok(base.join(chain[0]))
    }

    /// Another sandbox of the same bot may be changing `parent` at this moment, hence the attempts.
    fn folder_in(&self, parent: &OwnedFd, name: &str) -> rustix::io::Result<OwnedFd> {
        for _ in 0..8 {
            let repaired = match reclaim(parent, name) {
                Ok(folder) => return self.give_to_sandbox_user(&folder).map(|()| folder),
                Err(Errno::NOENT) => mkdirat(parent, name, Mode::RWXU),
                // Code has put a file or a link in the folder's place. It is the code's data, so it is kept.
                Err(Errno::NOTDIR | Errno::LOOP) => {
                    renameat(parent, name, parent, format!("{name}.displaced-{}", Uuid::new_v4().simple()))
                }
                Err(errno) => return Err(errno),
            };
            if !matches!(repaired, Ok(()) | Err(Errno::EXIST | Errno::NOENT)) {
                repaired?;
            }
        }
        Err(Errno::BUSY)
    }

    fn give_to_sandbox_user(&self, folder: &OwnedFd) -> rustix::io::Result<()> {
        match self.owner {
            Identity::Dropped(id) if fstat(folder)?.st_uid != id => {
                chownat(folder, "", Some(Uid::from_raw(id)), Some(Gid::from_raw(id)), AtFlags::EMPTY_PATH)
            }
            _ => Ok(()),
        }
    }
}

impl Prepared {
    /// Removes the workspace if it has no thread to last for. Its sandbox must be dead.
    pub async fn release(self) {
        let Some(folder) = self.throwaway else { return };
        if let Err(error) = crate::error::blocking(move || remove_tree(&folder)).await {
            tracing::warn!(%error, "a throwaway workspace was left until the next start");
        }
    }
}

fn create_private(folder: &Path) -> Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder).on("create", folder)
}

/// The volume's key, made by whichever executor comes first.
fn key(root: &Path) -> Result<[u8; KEY_BYTES]> {
    let path = root.join("key");
    if !path.exists() {
        let mut file = tempfile::NamedTempFile::new_in(root).on("create a file in", root)?;
        file.write_all(&rand::random::<[u8; KEY_BYTES]>())
            .and_then(|()| file.as_file().sync_all())
            .on("write", &path)?;
        match file.persist_noclobber(&path) {
            Err(lost) if lost.error.kind() != ErrorKind::AlreadyExists => return Err(lost.error).on("create", &path),
            // Without the key no workspace could be found again.
            _ => fs::File::open(root).and_then(|folder| folder.sync_all()).on("sync", root)?,
        }
    }
    fs::read(&path).on("read", &path)?.try_into().map_err(|_| {
        Error::Other(format!(
            "{} is not {KEY_BYTES} bytes long; restore it from a backup of the volume",
            path.display()
        ))
    })
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    fn open(volume: &Path) -> Workspaces {
        Workspaces::open(&volume.join("workspaces"), volume.join("boot"), Identity::Inherited).unwrap()
    }

    fn prepare(workspaces: &Workspaces, tenant: &str, bot: &str, thread: &str) -> Workspace {
        let context = Context { bot_id: bot.into(), thread_id: thread.into(), ..Context::default() };
        workspaces.prepare(tenant, &context).unwrap().workspace
    }

    #[test]
    fn threads_share_their_bots_git_folder_and_nothing_else_is_shared() {
        let volume = tempfile::tempdir().unwrap();
        let workspaces = open(volume.path());
        let first = prepare(&workspaces, "t", "ab", "c");
        let sibling = prepare(&workspaces, "t", "ab", "d");
        assert_eq!(first.git, sibling.git);
        assert_ne!(first.scratch, sibling.scratch);
        for (tenant, bot, thread) in [("u", "ab", "c"), ("t", "a", "bc"), ("t", "ab", ""), ("t", "../ab", "c")] {
            let other = prepare(&workspaces, tenant, bot, thread);
            assert!(other.git != first.git && other.scratch != first.scratch);
            assert!(other.git.join("repos/default").is_dir() && other.git.starts_with(volume.path()));
        }
    }

    /// Stored workspaces are found by these names, so they must never change.
    #[test]
    fn the_names_of_stored_workspaces_are_stable() {
        let volume = tempfile::tempdir().unwrap();
        fs::create_dir(volume.path().join("workspaces")).unwrap();
        fs::write(volume.path().join("workspaces/key"), [7; KEY_BYTES]).unwrap();
        let workspace = prepare(&open(volume.path()), "tenant", "bot", "thread");
        assert!(workspace.git.ends_with("3bfa6a09bbdd59aa099f1e9f44af853f/bots/ba12b7936661558bac0ae735eb5e2171/git"));
        assert!(
            workspace
                .scratch
                .ends_with("3bfa6a09bbdd59aa099f1e9f44af853f/threads/6d72abf6100107e88d59b3324d423395/scratch")
        );
    }

    #[test]
    fn a_link_in_place_of_the_repos_folder_is_moved_aside_and_not_followed() {
        let (volume, outside) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let workspaces = open(volume.path());
        let git = prepare(&workspaces, "t", "b", "c").git;
        fs::remove_dir_all(git.join("repos")).unwrap();
        symlink(outside.path(), git.join("repos")).unwrap();

        prepare(&workspaces, "t", "b", "c");
        assert!(fs::symlink_metadata(git.join("repos")).unwrap().is_dir() && git.join("repos/default").is_dir());
        assert_eq!(fs::read_dir(outside.path()).unwrap().count(), 0);
        assert_eq!(fs::read_dir(&git).unwrap().count(), 2);
    }
}
