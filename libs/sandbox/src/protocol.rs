//! What the executor says to a helper.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::Identity;

/// What a zygote and its sandboxes may read. They see nothing else of the host.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Jail {
    /// Folders and files that appear at their own paths, such as `/usr/lib`. A link appears as a link.
    pub system: Vec<PathBuf>,
    /// Folders that appear at a path of [`crate::layout`], each after its path on the host.
    pub placed: Vec<(PathBuf, PathBuf)>,
}

/// The two host folders that a sandbox may write to.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Workspace {
    /// Shared by a bot's threads.
    pub git: PathBuf,
    /// One thread's own.
    pub scratch: PathBuf,
}

/// The first message to a helper, which it answers on the same channel. From then on the helper sends only
/// [`crate::exits::Reaped`].
#[derive(Serialize, Deserialize)]
pub(crate) struct Setup {
    pub identity: Identity,
    pub jail: Jail,
    /// The Landlock ABI to use, or 0 for none.
    pub landlock_abi: u8,
}

/// A program to execute.
#[derive(Serialize, Deserialize)]
pub(crate) struct Program {
    pub executable: PathBuf,
    pub arguments: Vec<String>,
    pub environment: Vec<(String, String)>,
}

/// A request. Its first descriptor is a channel for the answer, so requests need no order and no ids.
#[derive(Serialize, Deserialize)]
pub(crate) enum Request {
    /// Comes with the zygote's control socket and the pipe for its output. The answer is an error, or the channel
    /// closing as `execve` succeeds.
    StartZygote(Program),
    /// The keeper answers with its [`NAMESPACES`], and lives until the channel closes.
    StartKeeper,
    /// Comes with a sandbox's mount namespace. The answer has a Landlock ruleset, if the kernel has Landlock.
    Attach(Workspace),
}

/// A sandbox's namespaces, in the order they are entered. The zygote enters the first before it forks. The second
/// gives the child the capabilities to enter the rest.
pub(crate) const NAMESPACES: [&str; 6] = ["pid", "user", "mnt", "net", "ipc", "uts"];
pub(crate) const MOUNT_NAMESPACE: usize = 2;
