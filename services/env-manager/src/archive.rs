//! Streams a build as a tar archive, and vouches for it at the end.

use std::io::{self, BufWriter, Write};

use bytes::Bytes;
use sha2::{Digest as _, Sha256};
use tokio::sync::mpsc;

use crate::{
    builds::{Builds, Held, MANIFEST},
    digest::Digest,
    tree::{self, Contents},
};

const CHUNK_BYTES: usize = 256 << 10;
const CHUNKS_IN_FLIGHT: usize = 4;

pub enum Piece {
    Data(Bytes),
    /// The files were as installed, and this is the SHA-256 of the archive.
    End(Digest),
    /// They were not.
    Damaged,
    Unreadable(io::Error),
}

/// The archive's pieces, made no faster than they are taken. Paths in it are relative to the build's folder.
pub fn stream(build: Held, builds: Builds) -> mpsc::Receiver<Piece> {
    let (sender, receiver) = mpsc::channel(CHUNKS_IN_FLIGHT);
    tokio::task::spawn_blocking(move || {
        let mut chunks = Chunks { sender: &sender, hasher: Sha256::new() };
        let contents = write(&build, BufWriter::with_capacity(CHUNK_BYTES, &mut chunks));
        let manifest = build.manifest.clone();
        drop(build);
        let last = match contents {
            Ok(contents) if contents == manifest.contents => Piece::End(Digest::finish(chunks.hasher)),
            Ok(_) => {
                // Once it is gone, it can be made again from its lock.
                let removed = builds.remove(&manifest.digest);
                tracing::error!(build = %manifest.digest, ?removed, "a build's files have changed since it was installed");
                Piece::Damaged
            }
            Err(error) => Piece::Unreadable(error),
        };
        // Nobody is left to tell if the failure was that the reader went away.
        sender.blocking_send(last).ok();
    });
    receiver
}

/// Returns the digest of the contents that it read.
fn write(build: &Held, output: impl Write) -> io::Result<Digest> {
    let (mut archive, mut contents) = (tar::Builder::new(output), Contents::default());
    archive.mode(tar::HeaderMode::Deterministic);
    archive.sparse(false);
    for entry in tree::entries(&build.folder) {
        let entry = entry?;
        let bytes = contents.add(&entry)?;
        // Anything else is damage, and is not passed on.
        if entry.metadata.is_file() || entry.metadata.is_dir() {
            let mut header = tar::Header::new_gnu();
            header.set_metadata_in_mode(&entry.metadata, tar::HeaderMode::Deterministic);
            archive.append_data(&mut header, &entry.name, bytes)?;
        }
    }
    archive.append_path_with_name(build.folder.join(MANIFEST), MANIFEST)?;
    archive.into_inner()?.flush()?;
    Ok(contents.finish())
}

struct Chunks<'a> {
    sender: &'a mpsc::Sender<Piece>,
    hasher: Sha256,
}

impl Write for Chunks<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let chunk = &bytes[..bytes.len().min(CHUNK_BYTES)];
        self.hasher.update(chunk);
        self.sender.blocking_send(Piece::Data(Bytes::copy_from_slice(chunk))).map_err(|_| io::ErrorKind::BrokenPipe)?;
        Ok(chunk.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
