//! The folder of builds.
//!
//! ```text
//! <digest>/                   its time of modification is when it was last asked for
//! <digest>/site-packages/     the packages, with their bytecode
//! <digest>/requirements.lock  their versions and hashes
//! <digest>/manifest.json      see `Manifest`
//! .notes/                     what a later start would otherwise work out again
//! .lock, .lock-<digest>       the turn to make `default`, and to install one lock
//! .staging-*                  see `staging`
//! ```

use std::{
    collections::HashSet,
    fs::{self, Permissions},
    io::{self, Write},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    time::Duration,
};

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{
    Error, Fault,
    digest::Digest,
    error::OnPath,
    flock::{Flock, Turn},
    interpreter::Interpreter,
    lock::Package,
    modules::Modules,
    staging::{self, Staging},
};

pub const SITE_PACKAGES: &str = "site-packages";
pub const LOCK: &str = "requirements.lock";
pub const MANIFEST: &str = "manifest.json";
/// Raise it for a change that an older release would misread, and go on reading the earlier ones.
pub const MANIFEST_VERSION: u32 = 1;
/// The kind of note that names a `default` build. Each configuration that has used the folder has one.
pub const DEFAULT_NOTE: &str = "default";
pub const INSTALL_TURN: &str = ".lock-";
const NOTES: &str = ".notes";

/// What a build says about itself. It names no path in the data folder, which may move.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Manifest {
    pub version: u32,
    pub digest: Digest,
    pub interpreter: Interpreter,
    pub packages: Vec<Package>,
    pub modules: Modules,
    /// The one tenant that may use it.
    pub tenant: Option<String>,
    /// Covers every file but this one, as it was installed.
    pub contents: Digest,
}

/// A build that nothing removes while this lives.
pub struct Held {
    pub manifest: Manifest,
    pub folder: PathBuf,
    flock: Flock,
}

impl Held {
    pub fn lock_text(&self) -> Result<String, Error> {
        let path = self.folder.join(LOCK);
        fs::read_to_string(&path).on("read", &path)
    }

    /// Spares it from collection for a while.
    pub fn touch(&self) -> Result<(), Error> {
        self.flock.touch().on("note the use of", &self.folder)
    }
}

#[derive(Clone, Debug)]
pub struct Builds {
    root: PathBuf,
}

impl Builds {
    pub fn open(root: &Path) -> Result<Self, Error> {
        create_readable(root).on("create the folder of builds", root)?;
        Ok(Self { root: root.canonicalize().on("find the folder of builds", root)? })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    fn folder(&self, digest: &Digest) -> PathBuf {
        self.root.join(digest.as_str())
    }

    /// A build, unless it is absent or plainly damaged.
    pub fn hold(&self, digest: &Digest) -> Result<Option<Held>, Error> {
        let folder = self.folder(digest);
        let Some(flock) = Flock::shared(&folder).on("lock", &folder)? else { return Ok(None) };
        Ok(self.manifest(digest)?.map(|manifest| Held { manifest, folder, flock }))
    }

    fn manifest(&self, digest: &Digest) -> Result<Option<Manifest>, Error> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let folder = self.folder(digest);
        let path = folder.join(MANIFEST);
        let bytes = match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            other => other.on("read", &path)?,
        };
        // Taking it for damaged would replace a build that a newer release is using.
        if serde_json::from_slice(&bytes).is_ok_and(|Versioned { version }| version > MANIFEST_VERSION) {
            return Err(
                Fault::BuildFailed.because(format!("the build {digest:.12} is from a newer release of Coilpen"))
            );
        }
        let is_whole = folder.join(SITE_PACKAGES).is_dir() && folder.join(LOCK).is_file();
        Ok(serde_json::from_slice::<Manifest>(&bytes).ok().filter(|manifest| manifest.digest == *digest && is_whole))
    }

    /// Turns a sealed folder into a build, in place of any damaged one.
    pub fn publish(&self, staging: &Staging, staged: &Path, manifest: Manifest) -> Result<Held, Error> {
        let path = staged.join(MANIFEST);
        fs::write(&path, serde_json::to_vec_pretty(&manifest).on("write", &path)?).on("write", &path)?;
        fs::set_permissions(&path, Permissions::from_mode(0o644)).on("set the permissions of", &path)?;
        // The lock goes with the folder, so it cannot be collected before the caller has heard of it.
        let flock = Flock::shared(staged).and_then(|it| it.ok_or(io::ErrorKind::NotFound.into())).on("lock", staged)?;
        let (digest, folder) = (&manifest.digest, self.folder(&manifest.digest));
        if !self.remove(digest)? && folder.exists() {
            let message = format!("the build {digest:.12} is damaged, and cannot be replaced while it is in use");
            return Err(Fault::BuildFailed.because(message));
        }
        staging.publish(staged, &folder)?;
        let held = Held { manifest, folder, flock };
        held.touch()?;
        Ok(held)
    }

    /// Removes a build unless it is in use, and says whether it did.
    pub fn remove(&self, digest: &Digest) -> Result<bool, Error> {
        staging::discard_if(&self.folder(digest), |_| true)
    }

    /// Removes the builds that are not kept, in use, `default` or recent, and what killed processes left.
    pub fn collect(&self, keep: &HashSet<Digest>, min_age: Duration) -> Result<Vec<Digest>, Error> {
        staging::sweep(&self.root)?;
        let mut removed = Vec::new();
        for entry in fs::read_dir(&self.root).on("list", &self.root)?.flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            if name.starts_with(INSTALL_TURN) {
                // A turn that is free has lost its owner, and giving it up removes its file.
                Turn::try_take(&entry.path())?;
            }
            let Ok(digest) = Digest::try_from(name) else { continue };
            let is_unwanted = |flock: &Flock| flock.age() >= min_age && !self.is_default(&digest);
            if !keep.contains(&digest) && staging::discard_if(&entry.path(), is_unwanted)? {
                removed.push(digest);
            }
        }
        Ok(removed)
    }

    /// Whether any configuration has had this as its `default`.
    pub fn is_default(&self, digest: &Digest) -> bool {
        let folder = self.root.join(NOTES);
        let names =
            fs::read_dir(&folder).into_iter().flatten().flatten().filter_map(|it| it.file_name().into_string().ok());
        let mut notes =
            names.filter(|name| name.starts_with(DEFAULT_NOTE)).map(|name| Note { folder: folder.clone(), name });
        notes.any(|note| note.read::<Digest>().as_ref() == Some(digest)) && !matches!(self.manifest(digest), Ok(None))
    }

    pub fn note(&self, kind: &str, key: &Digest) -> Note {
        Note { folder: self.root.join(NOTES), name: format!("{kind}-{key}.json") }
    }
}

/// A small fact kept between starts. One that is lost or unreadable is worked out again.
pub struct Note {
    folder: PathBuf,
    name: String,
}

impl Note {
    pub fn read<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_slice(&fs::read(self.folder.join(&self.name)).ok()?).ok()
    }

    pub fn write(&self, value: &impl Serialize) -> Result<(), Error> {
        let path = self.folder.join(&self.name);
        let write = || -> io::Result<()> {
            create_readable(&self.folder)?;
            let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
            file.write_all(&serde_json::to_vec(value)?)?;
            file.as_file().set_permissions(Permissions::from_mode(0o644))?;
            file.as_file().sync_all()?;
            file.persist(&path)?;
            Ok(())
        };
        write().on("write", &path)
    }
}

/// Creates a folder that every user can enter. One that exists keeps the permissions that its operator gave it.
fn create_readable(folder: &Path) -> io::Result<()> {
    if folder.is_dir() {
        return Ok(());
    }
    fs::create_dir_all(folder)?;
    fs::set_permissions(folder, Permissions::from_mode(0o755))
}
