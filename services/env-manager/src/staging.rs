//! A scratch folder that one process at a time fills, and publishes from by renaming.

use std::{
    fs::{self, File, Permissions, TryLockError},
    io,
    os::unix::fs::PermissionsExt,
    path::Path,
};

use tempfile::TempDir;

use crate::{Error, error::OnPath};

const PREFIX: &str = ".staging-";

/// The sole right to add to a folder. Dropping it removes whatever was not published.
pub struct Staging {
    // Declared first, so that it is removed while the lock is still held.
    scratch: TempDir,
    _lock: File,
}

impl Staging {
    /// Takes `folder`'s lock, calling `on_wait` first if another has it.
    pub fn begin(folder: &Path, on_wait: impl FnOnce()) -> Result<Self, Error> {
        fs::create_dir_all(folder).on("create", folder)?;
        let path = folder.join(".lock");
        let lock = File::options().create(true).append(true).open(&path).on("open", &path)?;
        match lock.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => {
                on_wait();
                lock.lock().on("lock", &path)?;
            }
            Err(TryLockError::Error(error)) => return Err(error).on("lock", &path),
        }
        // The kernel frees a dead process's lock, so any other scratch folder has lost its owner.
        for entry in fs::read_dir(folder).on("list", folder)?.flatten() {
            if entry.file_name().to_string_lossy().starts_with(PREFIX)
                && let Err(error) = fs::remove_dir_all(entry.path())
            {
                tracing::warn!(path = %entry.path().display(), %error, "cannot remove an abandoned staging folder");
            }
        }
        let scratch = tempfile::Builder::new().prefix(PREFIX).tempdir_in(folder).on("write to", folder)?;
        Ok(Self { scratch, _lock: lock })
    }

    pub fn path(&self) -> &Path {
        self.scratch.path()
    }

    /// Moves `staged` to `target`, readable by every user. Even after a power cut it is there whole or not at all.
    pub fn publish(&self, staged: &Path, target: &Path) -> Result<(), Error> {
        open_to_all(staged).on("set the permissions of", staged)?;
        self.flush()?;
        if target.symlink_metadata().is_ok() {
            fs::rename(target, self.path().join("replaced")).on("replace the damaged", target)?;
        }
        fs::rename(staged, target).on("create", target)?;
        let parent = target.parent().unwrap_or(target);
        File::open(parent).and_then(|folder| folder.sync_all()).on("sync", parent)
    }

    /// One call for the whole file system, since a build has too many files to sync one by one.
    fn flush(&self) -> Result<(), Error> {
        #[cfg(target_os = "linux")]
        rustix::fs::syncfs(File::open(self.path()).on("open", self.path())?).on("sync", self.path())?;
        #[cfg(not(target_os = "linux"))]
        rustix::fs::sync();
        Ok(())
    }
}

/// Undoes the umask. Sandboxes read builds as another user.
fn open_to_all(path: &Path) -> io::Result<()> {
    let metadata = path.symlink_metadata()?;
    if metadata.is_symlink() {
        return Ok(());
    }
    let is_executable = metadata.is_dir() || metadata.permissions().mode() & 0o100 != 0;
    fs::set_permissions(path, Permissions::from_mode(if is_executable { 0o755 } else { 0o644 }))?;
    if metadata.is_dir() {
        fs::read_dir(path)?.try_for_each(|entry| open_to_all(&entry?.path()))?;
    }
    Ok(())
}
