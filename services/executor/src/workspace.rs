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
use coilpen_sandbox::{Host, Identity, Tier, Workspace, WorkspaceAccess, reclaim, remove_tree};
use hmac::{Hmac, KeyInit, Mac};
use rustix::{
    fs::{AtFlags, CWD, Gid, Mode, Uid, chownat, fstat, mkdirat, renameat},
    io::Errno,
    process::{getegid, geteuid},
};
use sha2::Sha256;
use uuid::Uuid;

use crate::{
    error::{Error, OnPath, Result},
    walk::walk,
};

const KEY_BYTES: usize = 32;
const NAME_BYTES: usize = 16;

pub(crate) struct Workspaces {
    root: PathBuf,
    throwaways: PathBuf,
    namer: Hmac<Sha256>,
    host: Host,
}

/// The workspaces that one zygote's sandboxes may be given.
pub(crate) struct Reach {
    /// Stands for its audience in a path.
    pub name: String,
    pub roots: Vec<PathBuf>,
    /// A folder among them for the zygote's own home.
    pub homes: PathBuf,
}

/// A workspace that is ready for a sandbox.
pub(crate) struct Prepared {
    pub workspace: Workspace,
    /// Holds every lasting workspace of the tenant.
    pub tenants_home: PathBuf,
    /// Holds whatever goes when the run ends.
    pub throwaway: Option<PathBuf>,
}

impl Workspaces {
    /// Workspaces that last are under `root`, and the others under `throwaways`.
    pub fn open(root: &Path, throwaways: PathBuf, host: Host) -> Result<Self> {
        create_private(root)?;
        let root = root.canonicalize().on("resolve", root)?;
        let namer = Hmac::new_from_slice(&key(&root)?).map_err(|error| Error::Other(error.to_string()))?;
        Ok(Self { root, throwaways, namer, host })
    }

    /// Makes the folders, or repairs what earlier code did to them. It blocks.
    pub fn prepare(&self, tenant: &str, context: &Context) -> Result<Prepared> {
        let Context { bot_id, thread_id, .. } = context;
        let tenants_home = self.root.join(self.name(&[tenant]));
        let own = self.throwaways.join(self.name(&[tenant])).join(Uuid::new_v4().simple().to_string());
        let (bot, thread) = if thread_id.is_empty() {
            (own.clone(), own.clone())
        } else {
            let bot = tenants_home.join("bots").join(self.name(&[tenant, bot_id]));
            (bot, tenants_home.join("threads").join(self.name(&[tenant, bot_id, thread_id])))
        };
        let workspace = Workspace {
            git: self.ensure(&bot, &["git", "repos", "default"])?,
            scratch: self.ensure(&thread, &["scratch"])?,
            home: (self.host.tier == Tier::Landlock).then(|| self.ensure(&own, &["home"])).transpose()?,
            access: WorkspaceAccess::Write,
        };
        let throwaway = (thread_id.is_empty() || workspace.home.is_some()).then_some(own);
        Ok(Prepared { workspace, tenants_home, throwaway })
    }

    /// Where a zygote that serves this tenant, or else all, must be able to write. It blocks.
    pub fn reach_of_zygote(&self, tenant: Option<&str>) -> Result<Reach> {
        let name = tenant.map(|tenant| self.name(&[tenant]));
        let roots =
            [&self.root, &self.throwaways].map(|root| name.iter().fold(root.clone(), |root, name| root.join(name)));
        roots.iter().try_for_each(|root| create_private(root))?;
        Ok(Reach { name: name.unwrap_or_else(|| "everyone".into()), homes: roots[1].clone(), roots: roots.into() })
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
        let top = base.join(chain[0]);
        for name in chain {
            parent = folder_in(&parent, name).on("prepare the workspace folder", name)?;
            self.give_to_sandbox_user(&parent, (*name == chain[0]).then_some(&top)).on("hand over the folder", name)?;
        }
        Ok(top)
    }

    /// A root executor's sandboxes are one user on one tier and another on the other, and the operator can choose a
    /// third. So when the `top` folder of a workspace has the wrong owner, all that is in it is handed over too.
    fn give_to_sandbox_user(&self, folder: &OwnedFd, top: Option<&Path>) -> rustix::io::Result<()> {
        let (uid, gid) = match self.host.identity {
            Identity::Dropped(id) => (Uid::from_raw(id), Gid::from_raw(id)),
            Identity::Inherited if geteuid().is_root() => (geteuid(), getegid()),
            Identity::Inherited => return Ok(()),
        };
        if fstat(folder)?.st_uid == uid.as_raw() {
            return Ok(());
        }
        if let Some(top) = top {
            // An entry that cannot be reached, or has just gone, is no reason to refuse the run.
            let _ = walk(top, &mut |parent, name, _| {
                let _ = chownat(parent, name, Some(uid), Some(gid), AtFlags::SYMLINK_NOFOLLOW);
            });
        }
        // Last, so that a hand-over that is cut short is taken up again.
        chownat(folder, "", Some(uid), Some(gid), AtFlags::EMPTY_PATH)
    }
}

/// Another sandbox of the same bot may be changing `parent` at this moment, hence the attempts.
fn folder_in(parent: &OwnedFd, name: &str) -> rustix::io::Result<OwnedFd> {
    for _ in 0..8 {
        let repaired = match reclaim(parent, name) {
            Err(Errno::NOENT) => mkdirat(parent, name, Mode::RWXU),
            // Code has put a file or a link in the folder's place. It is the code's data, so it is kept.
            Err(Errno::NOTDIR | Errno::LOOP) => {
                renameat(parent, name, parent, format!("{name}.displaced-{}", Uuid::new_v4().simple()))
            }
            opened => return opened,
        };
        if !matches!(repaired, Ok(()) | Err(Errno::EXIST | Errno::NOENT)) {
            repaired?;
        }
    }
    Err(Errno::BUSY)
}

/// Every `git` and `scratch` folder under a tenant's home. It blocks.
pub(crate) fn lasting_folders(tenants_home: &Path) -> impl Iterator<Item = PathBuf> {
    [("bots", "git"), ("threads", "scratch")].into_iter().flat_map(|(kind, name)| {
        fs::read_dir(tenants_home.join(kind)).into_iter().flatten().flatten().map(move |entry| entry.path().join(name))
    })
}

impl Prepared {
    pub fn lasting_folders(&self) -> Vec<PathBuf> {
        self.workspace.folders().filter(|folder| folder.starts_with(&self.tenants_home)).cloned().collect()
    }

    /// Removes what is not to last. Its sandbox must be dead.
    pub async fn release(self) {
        let Some(folder) = self.throwaway else { return };
        if let Err(error) = crate::error::blocking(move || remove_tree(&folder).on("remove", &folder)).await {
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
        let host = Host { tier: Tier::Landlock, identity: Identity::Inherited, landlock_abi: 4 };
        Workspaces::open(&volume.join("workspaces"), volume.join("boot"), host).unwrap()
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
