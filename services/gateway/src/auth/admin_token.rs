//! The first credential.
//!
//! The file comes first and the database follows it. So a crash between the two is mended by the next start, and of
//! two processes that race, both register whichever file won.

use std::{
    fs::{self, File},
    io::{self, ErrorKind, Write},
    path::Path,
};

use coilpen_store::{Store, TokenHash};

use super::new_secret;
use crate::{GatewayError, stored::now};

const FIRST_TENANT: &str = "default";
const MIN_LENGTH: usize = 32;

pub(crate) async fn ensure_admin_token(path: &Path, store: &Store) -> Result<(), GatewayError> {
    let owned = path.to_owned();
    let contents = tokio::task::spawn_blocking(move || read_or_create(&owned)).await.map_err(io::Error::other);
    let contents = contents.flatten().map_err(|cause| GatewayError::TokenFile { path: path.to_owned(), cause })?;
    let secret = contents.trim_ascii();
    if secret.len() < MIN_LENGTH || !secret.iter().all(u8::is_ascii_graphic) {
        return Err(GatewayError::WeakToken(path.to_owned()));
    }

    let (hash, now) = (TokenHash::of(secret), now());
    // Looking first spares every later start a flush to disk.
    if store.live_token(hash, now).await?.is_none() {
        store.ensure_operator_token(FIRST_TENANT, hash, now).await?;
        if store.live_token(hash, now).await?.is_none() {
            let path = path.display();
            tracing::warn!(%path, "the token in this file no longer works; to get a new one, remove it and restart");
        }
    }
    Ok(())
}

fn read_or_create(path: &Path) -> io::Result<Vec<u8>> {
    match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => {}
        other => return other,
    }
    let path = std::path::absolute(path)?;
    let folder = path.parent().ok_or(ErrorKind::InvalidFilename)?;
    fs::create_dir_all(folder)?;
    // A temporary file has mode 0600 from its first moment.
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    writeln!(draft, "{}", new_secret())?;
    draft.as_file().sync_all()?;
    match draft.persist_noclobber(&path) {
        Ok(_) => tracing::info!(path = %path.display(), "wrote the operator's token"),
        Err(lost) if lost.error.kind() == ErrorKind::AlreadyExists => {}
        Err(failed) => return Err(failed.error),
    }
    File::open(folder)?.sync_all()?;
    fs::read(path)
}
