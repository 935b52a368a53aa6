//! What the executor says to a helper.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{Host, layout};

/// What a zygote and its sandboxes may read. They see nothing else of the host.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Jail {
    /// Folders and files that appear at their own paths, such as `/usr/lib`. A link appears as a link.
    pub system: Vec<PathBuf>,
    /// Folders on the host, each with the path of [`crate::layout`] where a root of its own has it.
    pub placed: Vec<(PathBuf, PathBuf)>,
    /// The folders that hold every workspace of its sandboxes, and its own home. Landlock can only narrow, so on that
    /// tier the zygote must be able to write there. On the other it cannot see them.
    pub workspace_roots: Vec<PathBuf>,
    /// Folders that a task may write to and execute from, at their own paths.
    pub writable: Vec<PathBuf>,
}

impl Jail {
    /// Where a sandbox with a root of its own finds its scratch folder.
    pub fn scratch_for(&self, tenure: Tenure) -> &'static str {
        // A host's own user may be called "user", and have the interpreter in their home.
        let is_free = !self.system.iter().any(|path| path.starts_with(layout::SESSION_HOME));
        if tenure == Tenure::Session && is_free { layout::SESSION_HOME } else { layout::SCRATCH }
    }
}

/// What a sandbox is taken for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Tenure {
    /// One piece of code, in one process.
    #[default]
    Run,
    /// Any number of cells, which may start processes.
    Session,
}

/// The host folders that a sandbox may write to.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Workspace {
    /// Shared by a bot's threads.
    pub git: PathBuf,
    /// One thread's own.
    pub scratch: PathBuf,
    /// A home folder for this sandbox alone, on the tier that cannot mount one.
    pub home: Option<PathBuf>,
    /// What it may do in them.
    pub access: WorkspaceAccess,
    /// A repository that it may only read: a folder that no code can replace, and a path beneath it that code can.
    pub mission: Option<(PathBuf, PathBuf)>,
}

/// What a sandbox may do in its workspace.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum WorkspaceAccess {
    /// Anything.
    Write,
    /// Read and delete, where the kernel has Landlock. It is for a tenant that has used up its quota.
    Tidy,
}

impl Workspace {
    /// Every folder that it may change.
    pub fn folders(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.git, &self.scratch].into_iter().chain(&self.home)
    }
}

/// The first message to a helper, which it answers on the same channel. From then on the helper sends only
/// [`crate::exits::Reaped`].
#[derive(Serialize, Deserialize)]
pub(crate) struct Setup {
    pub host: Host,
    pub jail: Jail,
}

/// A program to execute.
#[derive(Serialize, Deserialize)]
pub(crate) struct Program {
    pub executable: PathBuf,
    pub arguments: Vec<String>,
    pub environment: Vec<(String, String)>,
    pub role: Role,
}

#[derive(PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Role {
    Zygote,
    Task { folder: PathBuf },
}

/// A request. Its first descriptor is a channel for the answer, so requests need no order and no ids.
#[derive(Serialize, Deserialize)]
pub(crate) enum Request {
    /// Comes with a control socket and the pipe for its output. The answer has its seccomp listener. Then
    /// comes an error, or the channel closes as `execve` succeeds.
    StartProgram(Program),
    /// Confines a process as if it were a zygote, and answers with the listener.
    TryConfinement,
    /// The keeper answers with its [`NAMESPACES`], then sends a [`crate::exits::Reaped`] for each orphan, and lives
    /// until the channel closes.
    StartKeeper,
    /// Comes with a sandbox's mount namespace, or if it has none with its entries in `/proc`. The answer has a Landlock
    /// ruleset, if the kernel has Landlock.
    Attach(Workspace, Tenure),
}

/// A sandbox's namespaces, in the order they are entered. The zygote enters the first before it forks. The second
/// gives the child the capabilities to enter the rest.
pub(crate) const NAMESPACES: [&str; 6] = ["pid", "user", "mnt", "net", "ipc", "uts"];
pub(crate) const MOUNT_NAMESPACE: usize = 2;
