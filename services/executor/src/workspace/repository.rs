//! Makes an empty git repository without running git.

use std::{
    fs::File,
    io::{self, Write},
    os::fd::{AsFd, OwnedFd},
};

use coilpen_sandbox::reclaim;
use rustix::{
    fs::{AtFlags, Mode, OFlags, mkdirat, openat, statat, unlinkat},
    io::Errno,
};

use super::{Owner, folder_in};

/// The repository that every bot has.
pub(crate) const DEFAULT_REPOSITORY: &str = "default";

const CONFIG: &str = "[core]\n\trepositoryformatversion = 0\n\tfilemode = true\n\tbare = false\n";
const HEAD: &str = "ref: refs/heads/main\n";

/// Gives `tree` a `.git` on the branch `main`. One that has a HEAD, or is no folder, is left alone. It blocks.
pub(crate) fn init_repository(tree: impl AsFd, owner: Owner) -> io::Result<()> {
    let git = match reclaim(&tree, ".git") {
        Err(Errno::NOENT) => match mkdirat(&tree, ".git", Mode::RWXU) {
            Ok(()) | Err(Errno::EXIST) => reclaim(&tree, ".git")?,
            Err(error) => return Err(error.into()),
        },
        Err(Errno::NOTDIR | Errno::LOOP) => return Ok(()),
        opened => opened?,
    };
    if statat(&git, "HEAD", AtFlags::SYMLINK_NOFOLLOW).is_ok() {
        return Ok(());
    }
    let refs = folder_in(&git, "refs")?;
    for folder in [&git, &refs, &folder_in(&refs, "heads")?, &folder_in(&git, "objects")?] {
        owner.give(folder)?;
    }
    create(&git, "config", CONFIG, owner)?;
    // Last, so that work which is cut short is taken up again.
    create(&git, "HEAD", HEAD, owner)
}

fn create(git: &OwnedFd, name: &str, text: &str, owner: Owner) -> io::Result<()> {
    let how = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
    let mut file = match openat(git, name, how, Mode::RUSR | Mode::WUSR) {
        Err(Errno::EXIST) => return Ok(()),
        opened => File::from(opened?),
    };
    let written = file.write_all(text.as_bytes()).and_then(|()| Ok(owner.give(&file)?));
    written.inspect_err(|_| _ = unlinkat(git, name, AtFlags::empty()))
}
