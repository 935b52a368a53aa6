//! The folder of builds.
//!
//! ```text
//! <digest>/site-packages/     the packages, with their bytecode
//! <digest>/requirements.lock  their versions and hashes
//! <digest>/manifest.json      the interpreter and the list of packages
//! .notes/                     what a later start would otherwise work out again
//! .lock, .staging-*           see `staging`
//! ```

use std::{
    fs::{self, Permissions},
    io::{self, Write},
    os::unix::fs::PermissionsExt,
    path::{self, Path, PathBuf},
};

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{Error, digest::Digest, error::OnPath, interpreter::Interpreter, lock::Package};

pub const SITE_PACKAGES: &str = "site-packages";
pub const LOCK: &str = "requirements.lock";
pub const MANIFEST: &str = "manifest.json";

/// What a build says about itself.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Manifest {
    pub digest: Digest,
    pub interpreter: Interpreter,
    pub packages: Vec<Package>,
}

#[derive(Clone, Debug)]
pub struct Builds {
    root: PathBuf,
}

impl Builds {
    pub fn open(root: &Path) -> Result<Self, Error> {
        let root = path::absolute(root).on("find the folder of builds", root)?;
        create_readable(&root).on("create the folder of builds", &root)?;
        Ok(Self { root })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn folder(&self, digest: &Digest) -> PathBuf {
        self.root.join(digest.as_str())
    }

    /// A build's manifest, unless the build is absent or plainly damaged.
    pub fn manifest(&self, digest: &Digest) -> Result<Option<Manifest>, Error> {
        let folder = self.folder(digest);
        let path = folder.join(MANIFEST);
        let bytes = match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            other => other.on("read", &path)?,
        };
        let manifest = serde_json::from_slice::<Manifest>(&bytes).ok();
        Ok(manifest.filter(|manifest| manifest.digest == *digest && folder.join(SITE_PACKAGES).is_dir()))
    }

    pub fn note(&self, kind: &str, key: &Digest) -> Note {
        Note { folder: self.root.join(".notes"), name: format!("{kind}-{key}.json") }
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
