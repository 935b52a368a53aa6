//! Reads which branch and commit a repository is on, without git.
//!
//! Code may have written anything into `.git`. So this opens only plain files beneath it, follows no link or pointer
//! to another place, and passes on only what has the form of a name or an id.

use std::{
    fs::File,
    io::{BufRead, BufReader, Read},
    os::fd::{AsFd, OwnedFd},
};

use rustix::fs::{Mode, OFlags, openat};

const LONGEST_REF_BYTES: u64 = 1024;
/// Some 200,000 refs.
const MOST_PACKED_BYTES: u64 = 16 << 20;

/// Each is empty if there is none.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Head {
    pub branch: String,
    pub commit: String,
}

impl Head {
    /// Of the working tree `name` in `parent`. It blocks.
    pub fn read(parent: impl AsFd, name: &str) -> Self {
        let read = || {
            let git = folder(folder(parent, name)?, ".git")?;
            let head = line_of(&git, "HEAD")?;
            let Some(branch) = head.strip_prefix("ref: refs/heads/") else {
                return is_object_id(&head).then(|| Self { branch: String::new(), commit: head });
            };
            // No name that git allows begins with a dot, so this also keeps ".." out.
            let is_name = |name: &str| !name.is_empty() && !name.starts_with('.') && !name.contains(char::is_control);
            if !branch.split('/').all(is_name) {
                return None;
            }
            let reference = format!("refs/heads/{branch}");
            let commit = line_of(&git, &reference).or_else(|| packed(&git, &reference));
            Some(Self { branch: branch.to_owned(), commit: commit.filter(|id| is_object_id(id)).unwrap_or_default() })
        };
        read().unwrap_or_default()
    }
}

/// A whole SHA-1 or SHA-256.
pub(super) fn is_object_id(text: &str) -> bool {
    matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

pub(super) fn folder(parent: impl AsFd, name: &str) -> Option<OwnedFd> {
    openat(parent, name, OFlags::PATH | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty()).ok()
}

fn plain_file(parent: &OwnedFd, path: &str) -> Option<File> {
    let (mut names, mut parent) = (path.split('/'), parent.try_clone().ok()?);
    let last = names.next_back()?;
    for name in names {
        parent = folder(&parent, name)?;
    }
    // Opening a pipe would otherwise wait for its writer.
    let how = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    Some(File::from(openat(parent, last, how, Mode::empty()).ok()?))
        .filter(|it| it.metadata().is_ok_and(|it| it.is_file()))
}

fn line_of(git: &OwnedFd, path: &str) -> Option<String> {
    let text = std::io::read_to_string(plain_file(git, path)?.take(LONGEST_REF_BYTES)).ok()?;
    Some(text.trim_end().to_owned())
}

fn packed(git: &OwnedFd, reference: &str) -> Option<String> {
    let lines = BufReader::new(plain_file(git, "packed-refs")?.take(MOST_PACKED_BYTES)).split(b'\n');
    lines.map_while(Result::ok).find_map(|line| {
        let id = line.strip_suffix(reference.as_bytes())?.strip_suffix(b" ")?;
        String::from_utf8(id.to_vec()).ok()
    })
}

#[cfg(test)]
mod tests {
    use std::{fs, os::unix::fs::symlink, path::Path};

    use rustix::fs::{CWD, FileType, mknodat};

    use super::*;

    const ID: &str = "0123456789abcdef0123456789abcdef01234567";

    fn write(top: &Path, path: &str, text: &str) {
        fs::create_dir_all(top.join(path).parent().unwrap()).unwrap();
        fs::write(top.join(path), text).unwrap();
    }

    fn read(top: &Path, name: &str) -> (String, String) {
        let Head { branch, commit } = Head::read(File::open(top).unwrap(), name);
        (branch, commit)
    }

    #[test]
    fn a_branch_may_be_unborn_packed_or_loose_and_a_head_may_be_detached() {
        let top = tempfile::tempdir().unwrap();
        let (top, other) = (top.path(), "f".repeat(64));
        write(top, "r/.git/HEAD", "ref: refs/heads/a/b\n");
        assert_eq!(read(top, "r"), ("a/b".into(), String::new()));
        write(top, "r/.git/packed-refs", &format!("# sorted\n{other} refs/x/refs/heads/a/b\n{ID} refs/heads/a/b\n"));
        assert_eq!(read(top, "r"), ("a/b".into(), ID.into()));
        write(top, "r/.git/refs/heads/a/b", &format!("{other}\n"));
        assert_eq!(read(top, "r"), ("a/b".into(), other));
        write(top, "r/.git/HEAD", ID);
        assert_eq!(read(top, "r"), (String::new(), ID.into()));
    }

    #[test]
    fn nothing_leads_out_of_a_repository_or_holds_the_reader_up() {
        let top = tempfile::tempdir().unwrap();
        let top = top.path();
        write(top, "real/.git/HEAD", "ref: refs/heads/main");
        write(top, "real/.git/refs/heads/main", ID);
        for linked in [".git/refs/heads/main", ".git/refs", ".git/HEAD", ".git"] {
            let name = linked.replace('/', "-");
            let link = top.join(&name).join(linked);
            fs::create_dir_all(link.parent().unwrap()).unwrap();
            if linked.contains("refs") {
                write(top, &format!("{name}/.git/HEAD"), "ref: refs/heads/main");
            }
            symlink(top.join("real").join(linked), link).unwrap();
            assert_eq!(read(top, &name).1, "", "{linked}");
        }
        symlink(top.join("real"), top.join("whole")).unwrap();
        write(top, "pointer/.git", "gitdir: ../real/.git");
        write(top, "climber/.git/refs/heads/main", ID);
        write(top, "climber/.git/HEAD", "ref: refs/heads/../../../../real/.git/refs/heads/main");
        fs::create_dir_all(top.join("pipe/.git")).unwrap();
        mknodat(CWD, top.join("pipe/.git/HEAD"), FileType::Fifo, Mode::RWXU, 0).unwrap();
        for name in ["whole", "pointer", "climber", "pipe"] {
            assert_eq!(read(top, name), Default::default(), "{name}");
        }
    }
}
