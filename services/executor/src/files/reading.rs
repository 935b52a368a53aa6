//! Describes entries, and reads regular files. Everything here blocks.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom},
    os::fd::AsFd,
};

use coilpen_proto::{
    time,
    v1::{FileContinuation, FileInfo, FileKind, ReadFileResponse, WorkspacePath},
};
use rustix::{
    fs::{FileType, Mode, OFlags, Stat, chmod, fstat, open, openat},
    io::Errno,
};
use sha2::{Digest, Sha256};

use super::{
    Place, Refusal,
    place::{kind_of, path_of},
    survey::Version,
};

const MAX_RANGE_BYTES: u32 = 3 << 20;
/// The seconds that protobuf's JSON can show: from the year 1 to 9999. Code can give a file any time at all.
const SHOWN_SECONDS: (i64, i64) = (-62_135_596_800, 253_402_300_799);

pub(super) fn describe(location: WorkspacePath, status: &Stat) -> FileInfo {
    let kind = match kind_of(status) {
        FileType::RegularFile => FileKind::File,
        FileType::Directory => FileKind::Folder,
        FileType::Symlink => FileKind::Link,
        _ => FileKind::Other,
    };
    let seconds = status.st_mtime.clamp(SHOWN_SECONDS.0, SHOWN_SECONDS.1);
    FileInfo {
        display_path: location.display(),
        location: Some(location),
        kind: kind.into(),
        size_bytes: if kind == FileKind::File { status.st_size } else { 0 },
        update_time: Some(time::Timestamp { seconds, nanos: status.st_mtime_nsec as i32 }),
        etag: Version::of(status).etag(),
    }
}

/// Opens a regular file, or says what is there instead. Nothing else is opened, as a pipe would keep us waiting.
pub(super) fn open_regular(parent: impl AsFd, name: &[u8]) -> rustix::io::Result<Result<File, FileType>> {
    let handle = openat(parent, name, OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty())?;
    let status = fstat(&handle)?;
    if kind_of(&status) != FileType::RegularFile {
        return Ok(Err(kind_of(&status)));
    }
    // Without NONBLOCK, code that holds a lease on the file would keep us waiting too.
    let reopen = || open(path_of(&handle), OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty());
    let file = match reopen() {
        Err(Errno::ACCESS) => {
            chmod(path_of(&handle), Mode::from_raw_mode(status.st_mode) | Mode::RUSR).and_then(|()| reopen())
        }
        opened => opened,
    };
    Ok(Ok(file?.into()))
}

/// The digest of a regular file that has exactly `size` bytes. Code cannot make it read more by adding to the file.
pub(super) fn digest_of(parent: impl AsFd, name: &[u8], size: u64) -> Option<[u8; 32]> {
    let mut file = open_regular(parent, name).ok()?.ok()?.take(size + 1);
    let (mut hash, mut buffer) = (Sha256::new(), vec![0; size.min(1 << 16) as usize + 1]);
    loop {
        match file.read(&mut buffer).ok()? {
            0 => return (file.limit() == 1).then(|| hash.finalize().into()),
            count => hash.update(&buffer[..count]),
        }
    }
}

pub(super) fn read(place: &Place, start: u64, most: u32) -> Result<ReadFileResponse, Refusal> {
    let shown = || place.location.display();
    let file = match open_regular(place.parent()?, place.name()).map_err(|error| place.refusal(error))? {
        Ok(file) => file,
        Err(FileType::Symlink) => return Err(Refusal::Link(shown())),
        Err(FileType::Directory) => return Err(Refusal::NotAFile(shown(), "a folder")),
        Err(_) => return Err(Refusal::NotAFile(shown(), "a pipe or a socket")),
    };
    let size = fstat(&file).map_err(|error| place.refusal(error))?.st_size as u64;
    let left = size.checked_sub(start).ok_or(Refusal::PastEnd(size))?;
    let (data, status) =
        read_range(file, start, left.min(most.min(MAX_RANGE_BYTES).into())).map_err(|error| place.refusal(error))?;
    let next_start_byte = (start + data.len() as u64) as i64;
    Ok(ReadFileResponse {
        continuation: (next_start_byte < status.st_size).then_some(FileContinuation { next_start_byte }),
        file: Some(describe(place.location.clone(), &status)),
        data: data.into(),
    })
}

/// The status is taken afterwards, so that the etag shows a write that came in between.
fn read_range(mut file: File, start: u64, length: u64) -> io::Result<(Vec<u8>, Stat)> {
    let mut data = Vec::with_capacity(length as usize);
    file.seek(SeekFrom::Start(start))?;
    (&file).take(length).read_to_end(&mut data)?;
    Ok((data, fstat(&file)?))
}
