//! Writes one file, whole or not at all, within the tenant's limits. Everything here blocks.

use std::{io::Write, os::fd::OwnedFd};

use coilpen_proto::v1::{UploadFileResponse, WriteMode, WriteOutcome};
use rustix::{
    fs::{FileType, Mode, OFlags, Stat, fchmod, fstat, fsync, openat},
    io::Errno,
};
use sha2::{Digest, Sha256};

use super::{
    Place, Refusal,
    pending::Pending,
    place::{kind_of, status_of},
    reading::{describe, digest_of},
};
use crate::disk::{Account, Disk, Room};

/// What a write may use.
#[derive(Clone, Copy)]
pub(super) struct Bounds {
    pub file_size_bytes: u64,
    pub quota: Room,
}

pub(super) struct Upload {
    place: Place,
    mode: WriteMode,
    bounds: Bounds,
    account: Account,
    pending: Pending,
    /// What has the name, as last seen.
    existing: Option<Stat>,
    /// The folders that are to be made above it, at most.
    folders: u64,
    size: u64,
    hash: Sha256,
}

impl Upload {
    /// Refuses now whatever can be known now, so that the caller sends no bytes in vain.
    pub fn begin(disk: &Disk, place: Place, mode: WriteMode, bounds: Bounds, expected: u64) -> Result<Self, Refusal> {
        place.location.check_writable().map_err(Refusal::Invalid)?;
        let account = disk.account(&place.folder, bounds.quota);
        let pending = Pending::new(place.folder.clone()).map_err(|error| place.refusal(error))?;
        let mut upload =
            Self { place, mode, bounds, account, pending, existing: None, folders: 0, size: 0, hash: Sha256::new() };
        upload.look()?;
        upload.make_room(expected).map(|()| upload)
    }

    fn look(&mut self) -> Result<(), Refusal> {
        let place = &self.place;
        (self.existing, self.folders) = match place.parent().map(|parent| status_of(parent, place.name())) {
            Ok(Ok(status)) if kind_of(&status) == FileType::Directory => return Err(place.refusal(Errno::ISDIR)),
            Ok(Ok(status)) => (Some(status), 0),
            Ok(Err(Errno::NOENT)) => (None, 0),
            Ok(Err(error)) => return Err(place.refusal(error)),
            Err(Refusal::NotFound(_)) => (None, place.names.len() as u64 - 1),
            Err(Refusal::NoRepository(_)) if place.is_made_on_demand() => (None, place.names.len() as u64),
            Err(refusal) => return Err(refusal),
        };
        Ok(())
    }

    fn freed(&self) -> Room {
        self.existing.as_ref().map(Room::freed_by).unwrap_or_default()
    }

    fn make_room(&self, size: u64) -> Result<(), Refusal> {
        let Bounds { file_size_bytes, quota } = self.bounds;
        if size > file_size_bytes {
            return Err(Refusal::TooLarge(self.place.location.display(), file_size_bytes));
        }
        let needed = (Room::for_file(size) + Room::for_folders(self.folders)).less(self.freed());
        self.account.reserve(needed).map_err(|why| Refusal::full(why, quota))
    }

    pub fn append(&mut self, data: &[u8]) -> Result<(), Refusal> {
        self.size += data.len() as u64;
        self.make_room(self.size)?;
        self.hash.update(data);
        self.pending.file.write_all(data).map_err(|error| self.place.refusal(error))
    }

    pub fn finish(mut self) -> Result<UploadFileResponse, Refusal> {
        self.look()?;
        self.make_room(self.size)?;
        if self.place.folder.is_lasting() {
            self.pending.file.sync_data().map_err(|error| self.place.refusal(error))?;
        }
        let (parent, folders) = self.place.make_parent()?;
        let digest = std::mem::take(&mut self.hash).finalize().into();
        let (outcome, status) = self.put_in(&parent, digest).map_err(|error| self.place.refusal(error))?;
        if matches!(outcome, WriteOutcome::Created | WriteOutcome::Replaced) {
            self.account.record(Room::for_file(self.size) + Room::for_folders(folders), self.freed());
        }
        let file = Some(describe(self.place.location.clone(), &status));
        Ok(UploadFileResponse { file, outcome: outcome.into(), sha256: hex::encode(digest) })
    }

    fn put_in(&mut self, parent: &OwnedFd, digest: [u8; 32]) -> rustix::io::Result<(WriteOutcome, Stat)> {
        let name = self.place.name();
        // A script that is replaced stays executable.
        let executable =
            self.existing.filter(|old| kind_of(old) == FileType::RegularFile).map(|old| old.st_mode & 0o111);
        fchmod(&self.pending.file, Mode::from_raw_mode(0o644 | executable.unwrap_or_default()))?;
        let outcome = match self.pending.create_as(parent, name) {
            Err(Errno::EXIST) if self.mode == WriteMode::KeepExisting => {
                let is_same = digest_of(parent, name, self.size) == Some(digest);
                let outcome = if is_same { WriteOutcome::KeptSame } else { WriteOutcome::KeptDifferent };
                return Ok((outcome, status_of(parent, name)?));
            }
            Err(Errno::EXIST) => self.pending.replace(parent, name).map(|()| WriteOutcome::Replaced)?,
            created => created.map(|()| WriteOutcome::Created)?,
        };
        self.pending.drop_own_name();
        if self.place.folder.is_lasting() {
            // The file is in its place, so the caller must not be told otherwise.
            let _ = openat(parent, ".", OFlags::RDONLY | OFlags::CLOEXEC, Mode::empty()).and_then(fsync);
        }
        Ok((outcome, fstat(&self.pending.file)?))
    }
}
