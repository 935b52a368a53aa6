//! Where Coilpen's own folders appear inside a sandbox that has a root of its own.

/// The environment's build, read-only.
pub const BUILD: &str = "/coilpen/build";
/// The Python that Coilpen runs inside a sandbox, read-only.
pub const RUNTIME: &str = "/coilpen/runtime";
/// Caches that a zygote made for the build, read-only.
pub const CACHES: &str = "/coilpen/caches";
/// The bot's half of the workspace.
pub const GIT: &str = "/coilpen/git";
/// The thread's half of the workspace.
pub const SCRATCH: &str = "/coilpen/scratch";
/// A mission's repository, read-only, for a pinned check.
pub const MISSION: &str = "/coilpen/mission";
/// Where a session has the thread's half, as its home.
pub const SESSION_HOME: &str = "/home/user";
/// The packages that sessions have beneath their environment, read-only.
pub const LAYER: &str = "/coilpen/layer";
/// A small folder in memory, for libraries that keep settings and caches under `~`.
pub const HOME: &str = "/coilpen/home";
/// Where `multiprocessing` keeps its locks.
pub(crate) const SHARED_MEMORY: &str = "/dev/shm";
/// The devices that code may open. Not `/dev/zero`: a shared mapping of it is memory that nothing counts.
pub(crate) const DEVICES: [&str; 3] = ["/dev/null", "/dev/random", "/dev/urandom"];
