//! The digest of a sealed build's names, modes and bytes. Manifests store it, so how it is made must not change.

use std::{
    fs::{File, Metadata},
    io::{self, BufReader, Read},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use sha2::{Digest as _, Sha256};
use walkdir::WalkDir;

use crate::{builds::MANIFEST, digest::Digest};

const BUFFER_BYTES: usize = 128 << 10;

pub struct Entry {
    path: PathBuf,
    /// Relative to the build's folder.
    pub name: PathBuf,
    pub metadata: Metadata,
}

/// All that a build holds but its manifest, always in the same order.
pub fn entries(root: &Path) -> impl Iterator<Item = io::Result<Entry>> {
    let walk = WalkDir::new(root).min_depth(1).sort_by_file_name().into_iter();
    walk.filter_entry(|entry| entry.depth() > 1 || entry.file_name() != MANIFEST).map(move |entry| {
        let entry = entry?;
        let name = entry.path().strip_prefix(root).map_err(io::Error::other)?.to_owned();
        Ok(Entry { name, metadata: entry.metadata()?, path: entry.into_path() })
    })
}

#[derive(Default)]
pub struct Contents(Sha256);

impl Contents {
    pub fn of(root: &Path) -> io::Result<Digest> {
        let mut contents = Self::default();
        for entry in entries(root) {
            io::copy(&mut contents.add(&entry?)?, &mut io::sink())?;
        }
        Ok(contents.finish())
    }

    /// Returns the entry's bytes, which count as they are read. So what is checked is what was passed on.
    pub fn add(&mut self, Entry { path, name, metadata }: &Entry) -> io::Result<impl Read> {
        let (name, length) = (name.as_os_str().as_encoded_bytes(), if metadata.is_file() { metadata.len() } else { 0 });
        // Moving the data folder may change the other bits, which an archive does not keep.
        let kind = metadata.mode() & 0o170_100;
        for number in [u64::from(kind), name.len() as u64, length] {
            self.0.update(number.to_le_bytes());
        }
        self.0.update(name);
        let bytes: Box<dyn Read> =
            if length > 0 { Box::new(File::open(path)?.take(length)) } else { Box::new(io::empty()) };
        Ok(BufReader::with_capacity(BUFFER_BYTES.min(length as usize), Counted(bytes, &mut self.0)))
    }

    pub fn finish(self) -> Digest {
        Digest::finish(self.0)
    }
}

struct Counted<'a>(Box<dyn Read>, &'a mut Sha256);

impl Read for Counted<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        self.1.update(&buffer[..count]);
        Ok(count)
    }
}
