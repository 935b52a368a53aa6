//! Files that one zygote made and that every sandbox of its build may read. Today these are matplotlib's font lists.

use std::{
    fs::{self, File},
    io::{self, Read},
    os::fd::OwnedFd,
    path::Path,
};

use crate::{
    error::{Error, OnPath, Result},
    runtime_files::share,
};

const MAX_BYTES: u64 = 8 << 20;

/// Stores a file that a zygote handed over. Its name and contents are the word of untrusted packages. It blocks.
pub(crate) fn keep(folder: &Path, name: &str, contents: OwnedFd) -> Result<()> {
    let contents = File::from(contents);
    let plain_name = name.starts_with("fontlist-")
        && name.len() < 64
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-".contains(&byte));
    if !plain_name || !contents.metadata().is_ok_and(|file| file.is_file() && file.len() <= MAX_BYTES) {
        return Err(Error::Other(format!("a zygote offered {name:.80?}, which is no font list")));
    }
    let mut copy = tempfile::NamedTempFile::new_in(folder).on("create a file in", folder)?;
    io::copy(&mut contents.take(MAX_BYTES), &mut copy).on("write to", folder)?;
    share(copy.path())?;
    copy.persist(folder.join(name)).map_err(|lost| lost.error).on("write to", folder).map(drop)
}

/// Removes the caches of every build that is no longer in `builds_dir`. It blocks.
pub(crate) fn prune(all_caches: &Path, builds_dir: &Path) -> Result<()> {
    let entries = fs::read_dir(all_caches).into_iter().flatten().flatten();
    let mut orphans = entries.filter(|entry| !builds_dir.join(entry.file_name()).exists()).map(|entry| entry.path());
    orphans.try_for_each(|folder| coilpen_sandbox::remove_tree(&folder).on("remove", &folder))
}

/// Whether the folder has a font list. It blocks.
pub(crate) fn has_fonts(folder: &Path) -> bool {
    let mut entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.any(|entry| entry.file_name().to_string_lossy().starts_with("fontlist-"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cache_goes_when_its_build_has() {
        let data = tempfile::tempdir().unwrap();
        let at = |name| data.path().join(name);
        for name in ["caches/kept/everyone", "caches/gone/everyone", "builds/kept"] {
            fs::create_dir_all(at(name)).unwrap();
        }
        prune(&at("caches"), &at("builds")).unwrap();
        assert!(at("caches/kept/everyone").exists() && !at("caches/gone").exists());
    }

    #[test]
    fn only_a_plain_file_with_a_font_lists_name_is_kept() {
        let folder = tempfile::tempdir().unwrap();
        let offer = |name, path| keep(folder.path(), name, File::open(path).unwrap().into());
        assert!(offer("fontlist-/../../escape.json", "Cargo.toml").is_err());
        assert!(offer("fontlist-v1.json", "/dev/zero").is_err());
        assert!(!has_fonts(folder.path()));
        offer("fontlist-v1.json", "Cargo.toml").unwrap();
        assert!(has_fonts(folder.path()));
    }
}
