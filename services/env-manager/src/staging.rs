//! Scratch folders, through which things enter and leave a shared folder in one rename.

use std::{
    cell::Cell,
    fs::{self, File, Permissions},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use crate::{Error, error::OnPath, flock::Flock, tree};

const PREFIX: &str = ".staging-";

/// A private folder, locked for as long as it has an owner. Dropping it removes whatever was not published.
pub struct Staging {
    path: PathBuf,
    steps: Cell<u32>,
    _flock: Flock,
}

impl Staging {
    pub fn begin(folder: &Path) -> Result<Self, Error> {
        sweep(folder)?;
        loop {
            let made =
                tempfile::Builder::new().prefix(PREFIX).permissions(Permissions::from_mode(0o700)).tempdir_in(folder);
            let path = made.on("write to", folder)?.keep();
            // Until it is locked, another's sweep may take it for abandoned.
            if let Some(flock) = Flock::try_exclusive(&path).on("lock", &path)? {
                return Ok(Self { path, steps: Cell::new(0), _flock: flock });
            }
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// An empty folder for one step. No earlier step has had it, so it is safe to write the step's input there.
    pub fn step_folder(&self) -> Result<PathBuf, Error> {
        let folder = self.path.join(format!("step-{}", self.steps.replace(self.steps.get() + 1)));
        fs::create_dir(&folder).on("create", &folder)?;
        Ok(folder)
    }

    /// Moves `staged` to `target`. Even after a power cut it is there whole or not at all.
    pub fn publish(&self, staged: &Path, target: &Path) -> Result<(), Error> {
        // One call for the whole file system, since a build has too many files to sync one by one.
        rustix::fs::syncfs(File::open(&self.path).on("open", &self.path)?).on("sync", &self.path)?;
        fs::rename(staged, target).on("create", target)?;
        let parent = target.parent().unwrap_or(target);
        File::open(parent).and_then(|folder| folder.sync_all()).on("sync", parent)
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        remove(&self.path);
    }
}

/// Removes the scratch folders that have lost their owners.
pub fn sweep(folder: &Path) -> Result<(), Error> {
    for entry in fs::read_dir(folder).on("list", folder)?.flatten() {
        if entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes())
            && let Ok(Some(_flock)) = Flock::try_exclusive(&entry.path())
        {
            remove(&entry.path());
        }
    }
    Ok(())
}

/// Removes a folder if nobody holds a lock on it and `is_unwanted` agrees, and says whether it did. Nobody sees a
/// part of it under its name.
pub fn discard_if(folder: &Path, is_unwanted: impl FnOnce(&Flock) -> bool) -> Result<bool, Error> {
    let Some(flock) = Flock::try_exclusive(folder).on("lock", folder)?.filter(is_unwanted) else { return Ok(false) };
    let staging = Staging::begin(folder.parent().unwrap_or(folder))?;
    fs::rename(folder, staging.path.join("discarded")).on("remove", folder)?;
    drop(flock);
    Ok(true)
}

fn remove(path: &Path) {
    if let Err(error) = tree::remove(path) {
        tracing::warn!(path = %path.display(), %error, "cannot remove a staging folder; the next sweep tries again");
    }
}
