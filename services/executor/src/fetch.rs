//! Copies a build from env-manager.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use coilpen_proto::{
    Link,
    internal::{FetchBuildRequest, build_service_client::BuildServiceClient},
};
use futures_util::TryStreamExt;
use tokio_util::io::{StreamReader, SyncIoBridge};

use crate::{
    error::{OnPath, Result, blocking},
    removal::remove_tree,
    runtime_files::share,
};

/// Returns the build's folder under `builds_dir`, fetching it if it is not there. It appears whole or not at all.
pub(crate) async fn local_copy(
    mut client: BuildServiceClient<Link>,
    builds_dir: &Path,
    digest: &str,
) -> Result<PathBuf> {
    let target = builds_dir.join(digest);
    if tokio::fs::try_exists(&target).await.on("look for", &target)? {
        return Ok(target);
    }
    tracing::info!(digest, "fetching a build");
    let pieces = client.fetch_build(FetchBuildRequest { digest: digest.to_owned() }).await?.into_inner();
    let bytes = pieces.map_ok(|piece| piece.data).map_err(|status| io::Error::other(status.message().to_owned()));
    let archive = SyncIoBridge::new(StreamReader::new(bytes));
    let staging = builds_dir.join(format!(".fetching-{digest}"));
    blocking(move || unpack(archive, &staging, &target).map(|()| target)).await
}

fn unpack(archive: impl io::Read, staging: &Path, target: &Path) -> Result<()> {
    let lock_path = staging.with_extension("lock");
    let lock = File::create(&lock_path).on("create", &lock_path)?;
    lock.lock().on("lock", &lock_path)?;
    if target.exists() {
        return Ok(());
    }
    if staging.exists() {
        remove_tree(staging)?;
    }
    fs::create_dir(staging).on("create", staging)?;

    let mut archive = tar::Archive::new(archive);
    archive.unpack(staging).on("unpack a build into", staging)?;
    // An archive that was cut between two files looks whole. Only the end of the stream says that it is.
    io::copy(&mut archive.into_inner(), &mut io::sink()).on("unpack a build into", staging)?;
    share(staging)?;
    rustix::fs::syncfs(&lock).on("sync", staging)?;
    fs::rename(staging, target).on("create", target)
}
