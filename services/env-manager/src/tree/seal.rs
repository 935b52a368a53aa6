//! Makes what a build's steps left fit to hand out, or refuses it. Every step must be dead by then.

use std::{
    fs::{self, File, Permissions},
    io,
    os::unix::fs::{MetadataExt, PermissionsExt},
    path::Path,
};

use bytesize::ByteSize;

use super::usage::room_taken;
use crate::{Error, Fault, error::OnPath};

const DEEPEST: usize = 64;
/// Leaves room for any folder that an executor may unpack it into.
const LONGEST_PATH_BYTES: usize = 2048;

/// Leaves only folders and files that share nothing with any other, with the mode 755 or 644: sandboxes read them as
/// another user. A wheel cannot hold a link or a pipe, so one that is there was planted.
pub fn seal(root: &Path, max_bytes: u64) -> Result<(), Error> {
    let (mut waiting, mut bytes) = (vec![root.to_owned()], 0_u64);
    while let Some(path) = waiting.pop() {
        let name = path.strip_prefix(root).unwrap_or(&path);
        let refuse = |problem| {
            let name = name.to_string_lossy();
            Err(Fault::BuildFailed.because(format!("the build left {name:.200}, which {problem}")))
        };
        if name.components().count() > DEEPEST || name.as_os_str().len() > LONGEST_PATH_BYTES {
            return refuse("is nested too deeply");
        }
        let metadata = path.symlink_metadata().on("inspect", &path)?;
        if !metadata.is_dir() && !metadata.is_file() {
            return refuse(if metadata.is_symlink() { "is a link" } else { "is neither a file nor a folder" });
        }
        bytes = bytes.saturating_add(room_taken(&metadata));
        if bytes > max_bytes {
            return Err(
                Fault::TooLarge.because(format!("the build is larger than the limit of {}", ByteSize(max_bytes)))
            );
        }
        let mode = if metadata.is_dir() || metadata.mode() & 0o100 != 0 { 0o755 } else { 0o644 };
        fs::set_permissions(&path, Permissions::from_mode(mode)).on("set the permissions of", &path)?;
        if metadata.is_dir() {
            for entry in fs::read_dir(&path).on("list", &path)? {
                waiting.push(entry.on("list", &path)?.path());
            }
        } else if metadata.nlink() > 1 {
            unshare(&path, metadata.len(), mode).on("copy", &path)?;
        }
    }
    Ok(())
}

/// Its other name may be in a cache, through which a later build could rewrite it.
fn unshare(path: &Path, length: u64, mode: u32) -> io::Result<()> {
    let shared = File::open(path)?;
    fs::remove_file(path)?;
    let mut own = File::create_new(path)?;
    io::copy(&mut io::Read::take(shared, length), &mut own)?;
    own.set_permissions(Permissions::from_mode(mode))
}
