//! Which host user a sandbox runs as.

use std::fs;

use nix::unistd::{getegid, geteuid};
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result, Step};

/// The host user and group of every zygote and sandbox.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Identity {
    /// Sandboxes keep the executor's ids.
    Inherited,
    /// The executor is root, and sandboxes take this id as user and group. The kernel exempts root from the limit on
    /// tasks, and root owns too many files.
    Dropped(u32),
}

impl Identity {
    /// Drops to `unprivileged` if this process is root and that id exists in its user namespace.
    pub(crate) fn choose(unprivileged: u32) -> Result<Self> {
        if !geteuid().is_root() {
            return Ok(Self::Inherited);
        }
        if unprivileged == 0 {
            return Err(Error::new("choose the sandboxes' user", "the sandbox uid must not be 0"));
        }
        let ranges = id_ranges("uid_map")?;
        if ranges.iter().any(|range| range.contains(unprivileged)) {
            Ok(Self::Dropped(unprivileged))
        } else if ranges.iter().all(|range| range.outside != 0) {
            // Root in name only, as under `unshare --map-root-user`.
            Ok(Self::Inherited)
        } else {
            Err(Error::new("choose the sandboxes' user", format!("uid {unprivileged} is not mapped in this container")))
        }
    }

    /// The contents of `uid_map` and `gid_map` for a helper's user namespace.
    pub(crate) fn maps(self) -> Result<[String; 2]> {
        match self {
            // Anything but 0, or `execve` would give the zygote every capability in the namespace.
            Self::Inherited => Ok([format!("65534 {} 1", geteuid()), format!("65534 {} 1", getegid())]),
            // Every id, so that the helper can reach an interpreter or a data folder whoever owns it.
            Self::Dropped(_) => Ok([unchanged("uid_map")?, unchanged("gid_map")?]),
        }
    }
}

struct IdRange {
    inside: u32,
    outside: u32,
    count: u32,
}

impl IdRange {
    fn contains(&self, id: u32) -> bool {
        id.checked_sub(self.inside).is_some_and(|offset| offset < self.count)
    }
}

fn id_ranges(file: &str) -> Result<Vec<IdRange>> {
    let path = format!("/proc/self/{file}");
    let text = match fs::read_to_string(&path) {
        // A kernel without user namespaces has every id.
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => format!("0 0 {}", u32::MAX),
        read => read.step_on("read", &path)?,
    };
    let numbers = text.split_whitespace().map(str::parse).collect::<std::result::Result<Vec<u32>, _>>();
    let numbers = numbers.step_on("parse", &path)?;
    Ok(numbers.chunks_exact(3).map(|row| IdRange { inside: row[0], outside: row[1], count: row[2] }).collect())
}

fn unchanged(file: &str) -> Result<String> {
    Ok(id_ranges(file)?.iter().map(|range| format!("{0} {0} {1}\n", range.inside, range.count)).collect())
}
