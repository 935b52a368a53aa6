//! uv's caches: one for wheels from the operator's indexes, and others that each belong to one tenant.
//!
//! ```text
//! <name>/        locked while in use, and touched at each use
//! <name>/files/  uv's, and so within reach of a source build
//! ```

use std::{
    fs::{self, DirBuilder},
    os::unix::fs::DirBuilderExt,
    path::PathBuf,
    time::{Duration, SystemTime},
};

use crate::{Error, digest::Digest, error::OnPath, flock::Flock, staging, tree};

const LONGEST_IDLE: Duration = Duration::from_secs(7 * 24 * 3600);

#[derive(Debug)]
pub struct Caches {
    root: PathBuf,
}

/// A cache that is not pruned while this lives.
pub struct Cache {
    pub files: PathBuf,
    _flock: Flock,
}

impl Caches {
    pub fn new(root: PathBuf) -> Self {
        Self { root }
    }

    fn folder(&self, owner: Option<&Digest>) -> PathBuf {
        self.root.join(owner.map_or("shared", Digest::as_str))
    }

    pub fn open(&self, owner: Option<&Digest>) -> Result<Cache, Error> {
        let folder = self.folder(owner);
        let files = folder.join("files");
        loop {
            DirBuilder::new().recursive(true).mode(0o700).create(&files).on("create", &files)?;
            // It may have been pruned in between.
            if let Some(flock) = Flock::shared(&folder).on("lock", &folder)?.filter(|_| files.exists()) {
                flock.touch().on("note the use of", &folder)?;
                return Ok(Cache { files: files.canonicalize().on("find", &files)?, _flock: flock });
            }
        }
    }

    /// Removes a cache unless it is in use.
    pub fn discard(&self, owner: Option<&Digest>) -> Result<(), Error> {
        staging::discard_if(&self.folder(owner), |_| true).map(drop)
    }

    /// Removes each cache that has long been idle or is over `max_bytes`. It goes whole: `uv cache prune` keeps every
    /// package that was ever downloaded, and would have to trust what a source build left.
    pub fn prune(&self, max_bytes: u64) -> Result<(), Error> {
        if !self.root.exists() {
            return Ok(());
        }
        staging::sweep(&self.root)?;
        for entry in fs::read_dir(&self.root).on("list", &self.root)?.flatten() {
            // Measured first, so that no build waits for the lock meanwhile.
            let is_large = tree::usage(&entry.path(), SystemTime::UNIX_EPOCH) > max_bytes;
            staging::discard_if(&entry.path(), |flock| is_large || flock.age() > LONGEST_IDLE)?;
        }
        Ok(())
    }
}
