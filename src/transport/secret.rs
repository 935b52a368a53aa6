//! The secret by which the services know each other.

use std::{
    fs,
    io::{self, ErrorKind, Write},
    os::unix::fs::PermissionsExt,
    path::Path,
};

use anyhow::{Context, ensure};
use http::HeaderValue;
use subtle::ConstantTimeEq;
use tracing::{info, warn};

use crate::{services::DataDir, settings, text_file};

const FILE_NAME: &str = "service.secret";
const MIN_LENGTH: usize = 32;

/// The secret as an `authorization` header. It has no `Debug` and no `Display`, so it cannot be logged.
#[derive(Clone)]
pub struct ServiceSecret(HeaderValue);

impl ServiceSecret {
    /// Only the default file is made if it is missing. A mistyped path would get a secret that nobody shares.
    pub fn load(settings: &settings::Secret, data: &settings::Data) -> anyhow::Result<Self> {
        match (&settings.service_secret, &settings.service_secret_file) {
            (Some(text), _) => Self::parse(text, "the setting service_secret"),
            (None, Some(path)) => Self::read(path),
            (None, None) => {
                let data = DataDir::create(data)?;
                let path = data.path().join(FILE_NAME);
                create_if_missing(data.path(), &path)
                    .with_context(|| format!("cannot write the service secret to {}", path.display()))?;
                Self::read(&path)
            }
        }
    }

    fn read(path: &Path) -> anyhow::Result<Self> {
        let text = text_file::read(path).context("cannot load the service secret")?;
        // Not a refusal: Kubernetes mounts a secret with this mode, in a pod that has no other user.
        if fs::metadata(path)?.permissions().mode() & 0o004 != 0 {
            warn!(path = %path.display(), "the service secret's file is readable by every user; give it mode 0600");
        }
        Self::parse(&text, &path.display().to_string())
    }

    fn parse(text: &str, origin: &str) -> anyhow::Result<Self> {
        let text = text.trim();
        ensure!(
            text.len() >= MIN_LENGTH && text.bytes().all(|byte| byte.is_ascii_graphic()),
            "the service secret in {origin} must be one line of at least {MIN_LENGTH} printable ASCII characters and \
             no space; `openssl rand -hex 32` makes one"
        );
        let mut header = HeaderValue::try_from(format!("Bearer {text}"))?;
        header.set_sensitive(true);
        info!(origin, "loaded the service secret");
        Ok(Self(header))
    }

    pub fn authorization(&self) -> HeaderValue {
        self.0.clone()
    }

    /// Its time depends on the lengths alone.
    pub fn matches(&self, authorization: &HeaderValue) -> bool {
        self.0.as_bytes().ct_eq(authorization.as_bytes()).into()
    }
}

/// The file appears whole or not at all, so services that start together all read whichever one won.
fn create_if_missing(folder: &Path, path: &Path) -> io::Result<()> {
    if path.try_exists()? {
        return Ok(());
    }
    // A temporary file has mode 0600 from its first moment.
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    writeln!(draft, "{}", hex::encode(rand::random::<[u8; 32]>()))?;
    draft.as_file().sync_all()?;
    match draft.persist_noclobber(path) {
        Err(failed) if failed.error.kind() != ErrorKind::AlreadyExists => Err(failed.error),
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use std::{collections::HashSet, sync::Barrier, thread};

    use super::*;

    #[test]
    fn services_that_start_together_agree_on_one_secret() {
        let (folder, gate) = (tempfile::tempdir().unwrap(), Barrier::new(8));
        let load = || {
            let data = settings::Data { data_dir: Some(folder.path().join("data")) };
            gate.wait();
            let unset = settings::Secret { service_secret: None, service_secret_file: None };
            ServiceSecret::load(&unset, &data).unwrap().authorization()
        };
        let secrets: HashSet<_> =
            thread::scope(|scope| [(); 8].map(|()| scope.spawn(load)).map(|loader| loader.join().unwrap()).into());
        assert_eq!(secrets.len(), 1);
    }
}
