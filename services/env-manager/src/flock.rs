//! Locks on files and folders, which the kernel frees when a process dies.

use std::{
    fs::{self, File, TryLockError},
    io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use crate::{Error, error::OnPath};

/// A blocking wait could not be given up when the caller leaves.
const POLL: Duration = Duration::from_millis(50);

/// A lock on what a path named once the lock was taken. The last holder may have moved an earlier one away.
pub struct Flock(File);

impl Flock {
    /// `None` if nothing is there. It waits for an exclusive holder, who keeps the lock only to remove the thing.
    pub fn shared(path: &Path) -> io::Result<Option<Self>> {
        while let Some(file) = unless_absent(File::open(path))? {
            file.lock_shared()?;
            if let Some(flock) = Self(file).if_still_at(path)? {
                return Ok(Some(flock));
            }
        }
        Ok(None)
    }

    /// `None` if nothing is there, or it is in use.
    pub fn try_exclusive(path: &Path) -> io::Result<Option<Self>> {
        let Some(file) = unless_absent(File::open(path))? else { return Ok(None) };
        match file.try_lock() {
            Ok(()) => Self(file).if_still_at(path),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    fn if_still_at(self, path: &Path) -> io::Result<Option<Self>> {
        let locked = self.0.metadata()?.ino();
        Ok(unless_absent(path.metadata())?.filter(|named| named.ino() == locked).map(|_| self))
    }

    pub fn touch(&self) -> io::Result<()> {
        self.0.set_modified(SystemTime::now())
    }

    /// The time since it was last touched.
    pub fn age(&self) -> Duration {
        self.0.metadata().and_then(|it| it.modified()).ok().and_then(|time| time.elapsed().ok()).unwrap_or_default()
    }
}

impl Drop for Flock {
    fn drop(&mut self) {
        // Closing is not enough: a child that another thread has just forked shares the lock until it executes.
        self.0.unlock().ok();
    }
}

fn unless_absent<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// The sole right, among all threads and processes, to do the work that a file is named for.
pub struct Turn {
    path: PathBuf,
    _flock: Flock,
}

impl Turn {
    /// Calls `on_wait` first if another has the turn.
    pub async fn take(path: PathBuf, on_wait: impl FnOnce()) -> Result<Self, Error> {
        let mut on_wait = Some(on_wait);
        path.parent().map_or(Ok(()), |folder| fs::create_dir_all(folder).on("create", folder))?;
        loop {
            File::options().create(true).append(true).open(&path).on("open", &path)?;
            if let Some(turn) = Self::try_take(&path)? {
                return Ok(turn);
            }
            if let Some(on_wait) = on_wait.take() {
                on_wait();
            }
            tokio::time::sleep(POLL).await;
        }
    }

    /// `None` if another has it, or its file is not there.
    pub fn try_take(path: &Path) -> Result<Option<Self>, Error> {
        Ok(Flock::try_exclusive(path).on("lock", path)?.map(|flock| Self { path: path.to_owned(), _flock: flock }))
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        // One that stays does no harm.
        fs::remove_file(&self.path).ok();
    }
}
