//! Trees of files that a package or its build has shaped, and that are therefore hostile.

mod contents;
mod removal;
mod seal;
mod usage;

use std::{
    io::{self, Read},
    path::Path,
};

use rustix::fs::{Mode, OFlags};

pub use self::{
    contents::{Contents, entries},
    removal::remove,
    seal::seal,
    usage::{outgrown, usage},
};

const LONGEST_TEXT_BYTES: u64 = 32 << 20;

/// Reads a file that a step was asked to write, unless it left a link, a pipe or a flood in its place.
pub fn read_text(path: &Path) -> io::Result<String> {
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let mut file = std::fs::File::from(rustix::fs::open(path, flags, Mode::empty())?);
    let metadata = file.metadata()?;
    if !metadata.is_file() || metadata.len() > LONGEST_TEXT_BYTES {
        return Err(io::Error::other("it is not a plain file of a sensible size"));
    }
    let mut text = String::new();
    file.read_to_string(&mut text)?;
    Ok(text)
}
