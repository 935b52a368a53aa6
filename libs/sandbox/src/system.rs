//! The parts of the host that any confined program needs to read.

use std::path::{Path, PathBuf};

/// The host's programs, libraries and shared data. Not all of `/usr`: `/usr/local/etc` and `/usr/src` hold secrets.
const SYSTEM: &[&str] = &[
    "/bin",
    "/lib",
    "/lib64",
    "/usr/bin",
    "/usr/lib",
    "/usr/lib64",
    "/usr/libexec",
    "/usr/share",
    "/usr/local/lib",
    "/etc/alternatives",
    "/etc/fonts",
    "/etc/ld.so.cache",
    "/etc/mime.types",
];

/// Those of the usual system paths and of `more` that exist, with none inside another. It blocks.
pub fn system_paths(more: impl IntoIterator<Item = impl AsRef<Path>>) -> Vec<PathBuf> {
    let more = more.into_iter().map(|path| path.as_ref().to_owned());
    let mut paths: Vec<_> = SYSTEM.iter().map(PathBuf::from).chain(more).filter(|path| path.exists()).collect();
    // Sorting puts each folder just ahead of its contents.
    paths.sort();
    paths.dedup_by(|later, earlier| later.starts_with(earlier));
    paths
}
