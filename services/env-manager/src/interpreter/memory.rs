//! Remembers which interpreter a launcher runs. Asking takes tens of milliseconds, and far longer through a shim.
//!
//! An answer is kept only when everything that it depends on can be checked again without a process: the launcher is
//! the interpreter or a link to it, or it is a pyenv shim. Any other wrapper is asked every time.

use std::{
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::{Interpreter, pyenv::Shim};
use crate::{
    Error,
    builds::{Builds, Note},
    digest::Digest,
    error::OnPath,
    variables::Variables,
};

pub struct Memory {
    launcher: PathBuf,
    shim: Option<Shim>,
    note: Note,
}

#[derive(Serialize, Deserialize)]
struct Answer {
    interpreter: Interpreter,
    stamps: Vec<Stamp>,
}

/// Changes whenever a file is replaced or written to. No program can set a change time back.
#[derive(PartialEq, Serialize, Deserialize)]
struct Stamp {
    inode: u64,
    size: u64,
    changed: (i64, i64),
}

impl Memory {
    pub fn of(launcher: &Path, variables: &Variables, builds: &Builds) -> Result<Self, Error> {
        let launcher = launcher.canonicalize().on("find the interpreter", launcher)?;
        let shim = Shim::recognise(&launcher, variables);
        let selection = shim.as_ref().map_or(&[][..], |shim| &shim.selection);
        let note = builds.note("interpreter", &Digest::of([launcher.as_os_str().as_encoded_bytes(), selection]));
        Ok(Self { launcher, shim, note })
    }

    pub fn recall(&self) -> Option<Interpreter> {
        let answer: Answer = self.note.read()?;
        (self.stamps(&answer.interpreter)? == answer.stamps).then_some(answer.interpreter)
    }

    pub fn keep(&self, interpreter: &Interpreter) {
        let is_checkable = match &self.shim {
            // pyenv's "system" version is whatever PATH holds.
            Some(shim) => interpreter.executable.starts_with(&shim.versions),
            None => interpreter.executable == self.launcher,
        };
        if is_checkable
            && let Some(stamps) = self.stamps(interpreter)
            && let Err(error) = self.note.write(&Answer { interpreter: interpreter.clone(), stamps })
        {
            // A read-only folder of builds still serves, a little more slowly.
            tracing::debug!(%error, "cannot remember the interpreter");
        }
    }

    fn stamps(&self, interpreter: &Interpreter) -> Option<Vec<Stamp>> {
        // A selection such as "3.12" means the newest match, so installing a version can change it.
        let versions = self.shim.as_ref().map(|shim| &shim.versions);
        let stamp = |path: &PathBuf| {
            let file = path.metadata().ok()?;
            Some(Stamp { inode: file.ino(), size: file.size(), changed: (file.ctime(), file.ctime_nsec()) })
        };
        [&interpreter.executable].into_iter().chain(versions).map(stamp).collect()
    }
}
