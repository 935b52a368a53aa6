//! Reads whole files from a tree that code may be changing, following no link. Everything here blocks.

use std::{
    collections::HashMap,
    fs::File,
    io::{self, Read},
    os::fd::OwnedFd,
};

use coilpen_proto::internal::{PinnedFile, PinnedFileState as State};
use rustix::{
    fs::{FileType, Mode, OFlags, fstat, openat},
    io::Errno,
};

use super::error::RepoError;
use crate::error::OnPath;

const MOST_FILES: usize = 64;
const MOST_FILE_BYTES: u64 = 1 << 20;
const MOST_TOTAL_BYTES: u64 = 32 << 20;

/// Paths that stay beneath their tree, and whose contents fit in one answer.
pub(super) struct Wanted {
    paths: Vec<String>,
    max_bytes: u64,
}

impl Wanted {
    pub fn new(paths: Vec<String>, max_bytes: u64) -> Result<Self, RepoError> {
        let count = paths.len();
        if count > MOST_FILES || max_bytes > MOST_FILE_BYTES || max_bytes * count as u64 > MOST_TOTAL_BYTES {
            let why = format!("{count} files of up to {max_bytes} bytes are too much to read at once");
            return Err(RepoError::InvalidPin(why));
        }
        let is_name = |name: &str| !matches!(name, "" | "." | "..") && !name.contains('\0');
        if let Some(path) = paths.iter().find(|path| !path.split('/').all(is_name)) {
            return Err(RepoError::InvalidPin(format!("{path:?} is not a plain path from the top of a repository")));
        }
        Ok(Self { paths, max_bytes })
    }

    pub fn read_from(&self, tree: &OwnedFd) -> Result<Vec<PinnedFile>, RepoError> {
        let mut found = HashMap::new();
        for path in &self.paths {
            if !found.contains_key(path) {
                let (state, content) = read(tree, path, self.max_bytes).on("read", path)?;
                found.insert(path, PinnedFile { path: path.clone(), state: state.into(), content: content.into() });
            }
        }
        Ok(self.paths.iter().filter_map(|path| found.get(path).cloned()).collect())
    }
}

fn read(tree: &OwnedFd, path: &str, max_bytes: u64) -> io::Result<(State, Vec<u8>)> {
    let file = match open(tree, path) {
        Ok(file) => File::from(file),
        Err(Errno::NOENT | Errno::NOTDIR | Errno::NAMETOOLONG) => return Ok((State::Missing, Vec::new())),
        Err(Errno::LOOP | Errno::NXIO) => return Ok((State::NotRegular, Vec::new())),
        Err(Errno::ACCESS) => return Ok((State::Unreadable, Vec::new())),
        Err(error) => return Err(error.into()),
    };
    if !file.metadata()?.is_file() {
        return Ok((State::NotRegular, Vec::new()));
    }
    // Not by its length, which can change.
    let mut content = Vec::new();
    file.take(max_bytes + 1).read_to_end(&mut content)?;
    Ok(if content.len() as u64 > max_bytes { (State::TooLarge, Vec::new()) } else { (State::Read, content) })
}

/// A link anywhere in the path gives `LOOP`.
fn open(tree: &OwnedFd, path: &str) -> rustix::io::Result<OwnedFd> {
    let how = OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let (mut names, mut parent) = (path.split('/'), None);
    let last = names.next_back().unwrap_or_default();
    for name in names {
        let entry = openat(parent.as_ref().unwrap_or(tree), name, how | OFlags::PATH, Mode::empty())?;
        if FileType::from_raw_mode(fstat(&entry)?.st_mode) == FileType::Symlink {
            return Err(Errno::LOOP);
        }
        parent = Some(entry);
    }
    // Opening a pipe would otherwise wait for its writer.
    openat(parent.as_ref().unwrap_or(tree), last, how | OFlags::RDONLY | OFlags::NONBLOCK, Mode::empty())
}

#[cfg(test)]
mod tests {
    use std::{fs, os::unix::fs::symlink};

    use rustix::fs::{CWD, mknodat};

    use super::*;

    #[test]
    fn only_a_regular_file_within_the_bound_is_read_and_the_rest_are_told_apart() {
        let top = tempfile::tempdir().unwrap();
        let at = |path| top.path().join(path);
        fs::create_dir(at("a")).unwrap();
        fs::write(at("a/fits"), b"\xff234").unwrap();
        fs::write(at("large"), "12345").unwrap();
        symlink("a/fits", at("link")).unwrap();
        symlink("a", at("through")).unwrap();
        mknodat(CWD, at("pipe"), FileType::Fifo, Mode::RWXU, 0).unwrap();
        let expected = [
            ("a/fits", State::Read),
            ("large", State::TooLarge),
            ("a/none", State::Missing),
            ("large/below", State::Missing),
            ("a", State::NotRegular),
            ("link", State::NotRegular),
            ("through/fits", State::NotRegular),
            ("pipe", State::NotRegular),
            ("a/fits", State::Read),
        ];
        let wanted = Wanted::new(expected.map(|(path, _)| path.to_owned()).into(), 4).unwrap();
        let files = wanted.read_from(&File::open(top.path()).unwrap().into()).unwrap();
        assert_eq!(files.iter().map(|file| (file.path.as_str(), file.state())).collect::<Vec<_>>(), expected);
        assert!(files.iter().all(|file| *file.content == *if file.path == "a/fits" { &b"\xff234"[..] } else { b"" }));
    }

    #[test]
    fn a_path_that_could_leave_its_tree_is_refused_and_so_is_too_much() {
        for path in ["", "/a", "../a", "a/../b", "a//b", "a/", "./a", "a\0"] {
            assert!(Wanted::new(vec![path.into()], 1).is_err(), "{path:?}");
        }
        for (count, bytes) in [(65, 1), (1, u64::MAX), (33, 1 << 20)] {
            assert!(Wanted::new(vec!["a".into(); count], bytes).is_err());
        }
    }
}
