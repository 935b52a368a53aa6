//! Keeps a sweeper away from the workspaces that are in use, and tells it how long the others have been idle.
//!
//! Several executors share the volume, so this is a lock on a file, which the kernel releases however its holder ends.
//! The file's time is that of the last use. Everything here blocks.

use std::{
    fs::{self, File, TryLockError},
    io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::Duration,
};

use coilpen_sandbox::remove_tree;
use rustix::fs::{Mode, OFlags, Timespec, Timestamps, UTIME_NOW, futimens};
use uuid::Uuid;

use super::create_private;
use crate::error::{Error, OnPath, Result};

const FILE: &str = "lease";
/// The extension of a folder that is on its way out.
const SWEPT: &str = "swept";

/// A share in a bot's or a thread's folder.
pub(super) struct Lease(File);

impl Lease {
    /// Makes `base` if it is missing.
    pub fn take(base: &Path) -> Result<Self> {
        // A sweeper may take the folder away between any two steps.
        for _ in 0..8 {
            let file = match open(base) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {
                    create_private(base)?;
                    continue;
                }
                opened => opened.on("open the lease in", base)?,
            };
            file.lock_shared().on("lock the lease in", base)?;
            if is_current(&file, base) {
                let lease = Self(file);
                lease.stamp();
                return Ok(lease);
            }
        }
        Err(Error::Other("a workspace was removed each time that it was opened".into()))
    }

    fn stamp(&self) {
        let now = Timespec { tv_sec: 0, tv_nsec: UTIME_NOW };
        if let Err(error) = futimens(&self.0, &Timestamps { last_access: now, last_modification: now }) {
            tracing::warn!(%error, "the use of a workspace could not be recorded");
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.stamp();
    }
}

/// The sole hold on a bot's or a thread's folder. Its users wait until this is dropped.
pub(crate) struct Claim {
    base: PathBuf,
    file: File,
}

impl Claim {
    /// Takes the parent of a `git` or `scratch` folder. It is `None` if that is in use, or gone.
    pub fn try_take(base: &Path) -> Result<Option<Self>> {
        let file = match open(base) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            opened => opened.on("open the lease in", base)?,
        };
        match file.try_lock() {
            Ok(()) => Ok(is_current(&file, base).then(|| Self { base: base.to_owned(), file })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error).on("lock the lease in", base),
        }
    }

    /// A folder from before there were leases counts from its first claim. What a removal left is idle for ever.
    pub fn idle(&self) -> Duration {
        if self.base.extension().is_some_and(|extension| extension == SWEPT) {
            return Duration::MAX;
        }
        let used = self.file.metadata().and_then(|status| status.modified());
        used.ok().and_then(|used| used.elapsed().ok()).unwrap_or_default()
    }

    /// Removes the folder, following no link. Its next user finds none of it, and does not wait for the removal.
    pub fn remove(self) -> Result<()> {
        let aside = self.base.with_file_name(format!("{}.{SWEPT}", Uuid::new_v4().simple()));
        fs::rename(&self.base, &aside).on("move", &self.base)?;
        drop(self);
        remove_tree(&aside).on("remove", &aside)
    }
}

fn open(base: &Path) -> io::Result<File> {
    let how = OFlags::RDWR | OFlags::CREATE | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    Ok(rustix::fs::open(base.join(FILE), how, Mode::RUSR | Mode::WUSR)?.into())
}

fn is_current(file: &File, base: &Path) -> bool {
    matches!((file.metadata(), base.join(FILE).symlink_metadata()), (Ok(held), Ok(named)) if held.ino() == named.ino())
}

#[cfg(test)]
mod tests {
    use std::time::SystemTime;

    use super::*;

    const DAY: Duration = Duration::from_secs(86_400);

    #[test]
    fn a_folder_is_claimed_only_when_unused_and_is_idle_from_the_end_of_its_last_use() {
        let volume = tempfile::tempdir().unwrap();
        let base = volume.path().join("bots/b");
        let (first, second) = (Lease::take(&base).unwrap(), Lease::take(&base).unwrap());
        drop(first);
        assert!(Claim::try_take(&base).unwrap().is_none());
        second.0.set_modified(SystemTime::now() - DAY).unwrap();
        drop(second);

        let claim = Claim::try_take(&base).unwrap().unwrap();
        assert!(claim.idle() < DAY);
        claim.file.set_modified(SystemTime::now() - DAY).unwrap();
        assert!(claim.idle() >= DAY);
    }

    #[test]
    fn one_who_waits_out_a_removal_holds_a_new_folder() {
        let volume = tempfile::tempdir().unwrap();
        let base = volume.path().join("b");
        fs::create_dir_all(base.join("git")).unwrap();
        let claim = Claim::try_take(&base).unwrap().unwrap();
        let _lease = std::thread::scope(|scope| {
            let waiter = scope.spawn(|| Lease::take(&base).unwrap());
            std::thread::sleep(Duration::from_millis(20));
            claim.remove().unwrap();
            waiter.join().unwrap()
        });
        assert!(base.exists() && !base.join("git").exists());
        assert!(Claim::try_take(&base).unwrap().is_none());
    }
}
