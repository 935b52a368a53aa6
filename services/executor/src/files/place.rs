//! Follows a caller's path down a workspace, through folders alone. Everything here blocks.

use std::{
    io,
    os::fd::{AsFd, AsRawFd, OwnedFd},
    path::PathBuf,
    sync::Arc,
};

use coilpen_proto::v1::WorkspacePath;
use coilpen_sandbox::reclaim;
use rustix::{
    fs::{AtFlags, Dir, FileType, Mode, OFlags, Stat, fstat, mkdirat, openat, statat},
    io::Errno,
};

use super::{Refusal, names};
use crate::workspace::{DEFAULT_REPOSITORY, Folder, REPOS, folder_in, init_repository};

/// The repositories that a write makes. `apps` is where oversized output is kept.
const MADE_ON_DEMAND: [&str; 2] = [DEFAULT_REPOSITORY, "apps"];

/// A checked path, in the half of a workspace that it belongs to.
pub(super) struct Place {
    pub folder: Arc<Folder>,
    pub location: WorkspacePath,
    pub names: Vec<Vec<u8>>,
}

impl Place {
    pub fn new(folder: Arc<Folder>, mut location: WorkspacePath) -> Result<Self, Refusal> {
        location.check().map_err(Refusal::Invalid)?;
        location.path = location.names().collect::<Vec<_>>().join("/");
        Ok(Self { folder, names: location.names().map(names::to_bytes).collect(), location })
    }

    pub fn refusal(&self, error: impl Into<io::Error>) -> Refusal {
        Refusal::of(error, self.location.display())
    }

    /// The last name, or "." for the top.
    pub fn name(&self) -> &[u8] {
        self.names.last().map_or(b".", Vec::as_slice)
    }

    /// The folder that holds [`Self::name`].
    pub fn parent(&self) -> Result<OwnedFd, Refusal> {
        self.descend(self.top()?, self.names.len().saturating_sub(1), |parent, name| enter(parent, name))
    }

    /// The same, ready to be changed.
    pub fn writable_parent(&self) -> Result<OwnedFd, Refusal> {
        reclaim(self.parent()?, ".").map_err(|error| self.refusal(error))
    }

    /// The same, having made whatever is missing above it. Also says how many folders that was.
    pub fn make_parent(&self) -> Result<(OwnedFd, u64), Refusal> {
        let (owner, id) = (self.folder.owner, self.location.repo_id.as_str());
        let top = match self.top() {
            Err(Refusal::NoRepository(_)) if self.is_made_on_demand() => {
                let tree = folder_in(self.folder.repos()?, id).map_err(|error| self.refusal(error))?;
                let made = owner.give(&tree).map_err(io::Error::from).and_then(|()| init_repository(&tree, owner));
                made.map(|()| tree).map_err(|error| self.refusal(error))?
            }
            top => top?,
        };
        let mut made = 0;
        let parent = self.descend(top, self.names.len().saturating_sub(1), |parent, name| {
            match enter(parent, name) {
                Err(Errno::NOENT) => made += 1,
                entered => return entered,
            }
            match mkdirat(reclaim(parent, ".")?, name, Mode::from_raw_mode(0o755)) {
                Ok(()) | Err(Errno::EXIST) => enter(parent, name).and_then(|new| owner.give(&new).map(|()| new)),
                Err(error) => Err(error),
            }
        })?;
        Ok((reclaim(parent, ".").map_err(|error| self.refusal(error))?, made))
    }

    pub fn is_made_on_demand(&self) -> bool {
        MADE_ON_DEMAND.contains(&self.location.repo_id.as_str())
    }

    /// The entry itself, which must be a folder.
    pub fn enter(&self) -> Result<OwnedFd, Refusal> {
        self.descend(self.top()?, self.names.len(), |parent, name| enter(parent, name))
    }

    pub fn status(&self) -> Result<Stat, Refusal> {
        status_of(self.parent()?, self.name()).map_err(|error| self.refusal(error))
    }

    fn top(&self) -> Result<OwnedFd, Refusal> {
        let (top, id) = (self.folder.open().map_err(|error| self.refusal(error))?, &self.location.repo_id);
        if id.is_empty() {
            return Ok(top);
        }
        enter(&top, REPOS.as_bytes()).and_then(|repos| enter(repos, id.as_bytes())).map_err(|error| match error {
            Errno::NOENT | Errno::NOTDIR | Errno::LOOP => Refusal::NoRepository(id.clone()),
            _ => self.refusal(error),
        })
    }

    fn descend(
        &self,
        mut folder: OwnedFd,
        depth: usize,
        mut step: impl FnMut(&OwnedFd, &[u8]) -> rustix::io::Result<OwnedFd>,
    ) -> Result<OwnedFd, Refusal> {
        for (index, name) in self.names[..depth].iter().enumerate() {
            folder = step(&folder, name).map_err(|error| {
                let path = self.location.names().take(index + 1).collect::<Vec<_>>().join("/");
                let shown = WorkspacePath { path, ..self.location.clone() }.display();
                match status_of(&folder, name).map(|status| kind_of(&status)) {
                    Ok(FileType::Symlink) => Refusal::Link(shown),
                    _ if error == Errno::NOENT => self.refusal(error),
                    _ => Refusal::of(error, shown),
                }
            })?;
        }
        Ok(folder)
    }
}

/// Opens a folder without following a link. Its mode is changed only if code has locked its owner out.
pub(super) fn enter(parent: impl AsFd, name: &[u8]) -> rustix::io::Result<OwnedFd> {
    let how = OFlags::PATH | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let folder = openat(&parent, name, how, Mode::empty())?;
    let is_open = Mode::from_raw_mode(fstat(&folder)?.st_mode).contains(Mode::RUSR | Mode::XUSR);
    if is_open { Ok(folder) } else { reclaim(parent, name) }
}

/// The names in a folder, in no order.
pub(super) fn names_in(folder: impl AsFd) -> rustix::io::Result<impl Iterator<Item = Vec<u8>>> {
    let entries = Dir::new(openat(folder, ".", OFlags::RDONLY | OFlags::CLOEXEC, Mode::empty())?)?;
    let names = entries.map_while(Result::ok).map(|entry| entry.file_name().to_bytes().to_vec());
    Ok(names.filter(|name| name != b"." && name != b".."))
}

pub(super) fn status_of(parent: impl AsFd, name: &[u8]) -> rustix::io::Result<Stat> {
    statat(parent, name, AtFlags::SYMLINK_NOFOLLOW)
}

pub(super) fn kind_of(status: &Stat) -> FileType {
    FileType::from_raw_mode(status.st_mode)
}

/// A path that leads to what is open, whatever has become of its name.
pub(super) fn path_of(handle: impl AsFd) -> PathBuf {
    format!("/proc/self/fd/{}", handle.as_fd().as_raw_fd()).into()
}
