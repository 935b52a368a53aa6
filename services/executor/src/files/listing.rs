//! Lists a folder a page at a time, and removes entries. Everything here blocks.

use std::{collections::BTreeSet, ffi::OsStr, os::fd::OwnedFd, os::unix::ffi::OsStrExt};

use coilpen_proto::v1::{FileInfo, WorkspacePath};
use coilpen_sandbox::remove_tree;
use rustix::{
    fs::{AtFlags, FileType, unlinkat},
    io::Errno,
};

use super::{
    Place, Refusal, names,
    place::{enter, kind_of, names_in, path_of, status_of},
    reading::describe,
};
use crate::disk::{Account, Room};

struct Page {
    files: Vec<FileInfo>,
    limit: usize,
    recursive: bool,
}

/// Up to `limit` entries that come after the one whose path is `after`.
pub(super) fn list(place: &Place, recursive: bool, after: &str, limit: usize) -> Result<Vec<FileInfo>, Refusal> {
    let after: Vec<_> = after.split('/').skip(place.names.len()).map(names::to_bytes).collect();
    let mut page = Page { files: Vec::new(), limit, recursive };
    page.add(&place.enter()?, &place.location, &after).map_err(|error| place.refusal(error))?;
    Ok(page.files)
}

impl Page {
    fn add(&mut self, folder: &OwnedFd, location: &WorkspacePath, after: &[Vec<u8>]) -> rustix::io::Result<()> {
        let separator = if location.path.is_empty() { "" } else { "/" };
        let below = |name: &[u8]| WorkspacePath {
            path: format!("{}{separator}{}", location.path, names::to_text(name)),
            ..location.clone()
        };
        // Only the first names are kept, however many there are. Some are spare, for entries that go meanwhile.
        let (mut first, most) = (BTreeSet::new(), 2 * self.limit + 1);
        for name in names_in(folder)?.filter(|name| after.first().is_none_or(|after| name >= after)) {
            let is_early = first.len() < most || first.last().is_some_and(|last| name < *last);
            // No call could name what lies too deep.
            if is_early && below(&name).check().is_ok() && first.insert(name) && first.len() > most {
                first.pop_last();
            }
        }
        for name in first {
            if self.files.len() >= self.limit {
                break;
            }
            let Ok(status) = status_of(folder, &name) else { continue };
            let rest = after.split_first().filter(|(resumed, _)| **resumed == name).map(|(_, rest)| rest);
            if rest.is_none() {
                self.files.push(describe(below(&name), &status));
            }
            if self.recursive && kind_of(&status) == FileType::Directory && name != b".git" {
                match enter(folder, &name).and_then(|inner| self.add(&inner, &below(&name), rest.unwrap_or_default())) {
                    // Code has removed or replaced it meanwhile.
                    Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => {}
                    added => added?,
                }
            }
        }
        Ok(())
    }
}

pub(super) fn delete(place: &Place, recursive: bool, account: &Account) -> Result<(), Refusal> {
    if place.names.is_empty() {
        return Err(Refusal::Invalid("must have a path: the top folder itself cannot be deleted".into()));
    }
    let (parent, name) = (place.writable_parent()?, place.name());
    let status = status_of(&parent, name).map_err(|error| place.refusal(error))?;
    let how = if kind_of(&status) == FileType::Directory { AtFlags::REMOVEDIR } else { AtFlags::empty() };
    let removed = match unlinkat(&parent, name, how) {
        Ok(()) => {
            account.record(Room::default(), Room::freed_by(&status));
            Ok(())
        }
        Err(Errno::NOTEMPTY) if recursive => {
            let removed = remove_tree(&path_of(&parent).join(OsStr::from_bytes(name)));
            account.measure();
            // An entry that went missing part-way does not mean that the folder has.
            removed.map_err(|error| if error == Errno::NOENT { Errno::NOTEMPTY } else { error })
        }
        Err(Errno::NOTEMPTY) => return Err(Refusal::NotEmpty(place.location.display())),
        Err(error) => Err(error),
    };
    removed.map_err(|error| place.refusal(error))
}
