//! What to tell code that has met a limit or a refusal.

use coilpen_sandbox::{Reason, Refusal};

use crate::{disk::Full, job::Allowance, report::Limit, walk::DEEPEST};

pub(super) const ONLY_THE_PROXY: &str = "Only HTTP and HTTPS leave a sandbox, through the proxy that HTTPS_PROXY names, \
    so code cannot look names up, listen or use UDP. requests, urllib and httpx find the proxy by themselves; aiohttp \
    needs `trust_env=True`, and urllib3 a `ProxyManager`. For a database, use a saved connection.";

pub(super) fn size(bytes: u64) -> String {
    let units = [(1 << 30, "GiB"), (1 << 20, "MiB"), (1 << 10, "KiB")];
    match units.into_iter().find(|(unit, _)| bytes >= *unit && bytes.is_multiple_of(*unit)) {
        Some((unit, name)) => format!("{} {name}", bytes / unit),
        None => format!("{bytes} bytes"),
    }
}

pub(super) fn on_limit(limit: Limit, allowance: &Allowance) -> String {
    let kernel = allowance.kernel;
    match limit {
        Limit::Memory => format!(
            "The code may use {} of memory. Work in chunks, choose smaller dtypes, and `del` what is done with.",
            size(kernel.memory_bytes)
        ),
        Limit::FileSize => format!("A file may hold {}. Split the data or compress it.", size(kernel.file_size_bytes)),
        Limit::OpenFiles => {
            format!("{} files may be open at once. Close each when done, as `with` does.", kernel.open_files)
        }
        Limit::Tasks => {
            format!("{} threads may exist at once, and their stacks count as memory. Use a smaller pool.", kernel.tasks)
        }
        Limit::Disk => "There is no room for more files there. Delete some, or write under BOT_SCRATCH_PATH.".into(),
        Limit::ResultSize => format!(
            "A result may take {} as JSON. Return a summary, and write the rest to BOT_SCRATCH_PATH.",
            size(allowance.result_bytes)
        ),
    }
}

pub(super) fn on_full(full: Full, allowance: &Allowance) -> String {
    let why = match full {
        Full::Quota => format!(
            "The tenant's workspaces are over their quota of {} and {} files and folders, nested at most {DEEPEST} deep.",
            size(allowance.disk.bytes),
            allowance.disk.inodes
        ),
        Full::Volume => "The volume that holds the workspaces is nearly full.".into(),
    };
    format!("{why} Until that changes, runs can only read and delete. Delete what is not needed, or ask the operator.")
}

pub(super) fn on_refusal(refusal: &Refusal) -> String {
    let advice = match refusal.reason {
        Reason::NewProcess => "A run cannot start a process. Use a Python library, or threads.",
        Reason::NewSession => "Code cannot leave its session or process group, and nothing outlives a run.",
        Reason::TooManyTasks => "The run has all the threads that it may. Use a smaller pool.",
        Reason::TooMuchMemory => "Shared mappings count against the memory limit until the run ends.",
        Reason::ForeignProcess => "Code can act on its own process only.",
        Reason::Network => ONLY_THE_PROXY,
        Reason::OutsideWorkspace => "Only files under BOT_SCRATCH_PATH and BOT_GIT_PATH can be changed.",
        Reason::OldLandlock => {
            "This host's Landlock (before ABI 3) cannot keep truncation by path to the workspace. Open the file for \
             writing, and call its `truncate`."
        }
        Reason::CannotInspect => {
            "This host does not let the executor see which file is meant, so modes and times cannot be changed. \
             `coilpen doctor` has the fix."
        }
        Reason::NotOffered => "Sandboxes do not offer it, or not with these arguments. Do the work another way.",
    };
    format!("The system call `{}` was refused. {advice}", refusal.call())
}
