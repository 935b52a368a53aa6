//! Finds the files that were made, changed or removed in a workspace since a snapshot of it.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use coilpen_proto::{
    internal::Finished,
    location::{STAGED_RUNNER, check_repo_id},
    v1::{ChangedFile, FileChange, Warning, WorkspacePath},
};

use super::{
    names,
    reading::digest_of,
    survey::{self, EFFORT, Survey, Version},
};
use crate::{
    error::blocking,
    workspace::{Folder, Prepared, REPOS},
};

const LIST_BYTES: usize = 256 << 10;
/// More than an entry's tags, lengths and numbers take.
const ENTRY_OVERHEAD_BYTES: usize = 32;
/// The kernel stamps files by a clock that ticks at least every 10 ms, so two writes within this may get one stamp.
const TICK: Duration = Duration::from_millis(12);
/// The same on a file system that keeps whole seconds.
const COARSE_TICK: Duration = Duration::from_secs(2);
/// Reading this much is quicker than waiting for a tick. Each file counts as a page at least.
const HASHED_BYTES: u64 = 1 << 20;

/// How a workspace stood at one moment. It can be asked any number of times.
#[derive(Clone)]
pub(crate) struct Snapshot(Arc<[Half; 2]>);

struct Half {
    folder: Arc<Folder>,
    locate: fn(&str) -> Option<WorkspacePath>,
    taken: i128,
    survey: Survey,
    /// Of the files that were so new that another write might not change their version.
    digests: BTreeMap<Vec<u8>, [u8; 32]>,
}

impl Snapshot {
    /// It blocks.
    pub fn take(prepared: &Prepared) -> Self {
        Self(Arc::new(halves(prepared).map(|half| half.surveyed(EFFORT))))
    }

    /// For a workspace that is known to have no files.
    pub(super) fn of_nothing(prepared: &Prepared) -> Self {
        Self(Arc::new(halves(prepared)))
    }

    /// Sets `changed_files` to what has changed since, and adds a warning if that is not all.
    pub async fn report_in(&self, finished: &mut Finished) {
        let snapshot = self.clone();
        match blocking(move || Ok(snapshot.changes(EFFORT))).await {
            Ok((files, message)) => {
                finished.changed_files = files;
                finished.warnings.extend(message.map(|message| Warning { code: "list_truncated".into(), message }));
            }
            Err(error) => tracing::error!(%error, "the changed files could not be listed"),
        }
    }

    fn changes(&self, effort: usize) -> (Vec<ChangedFile>, Option<String>) {
        let (mut files, mut total, mut bytes, mut is_partial) = (Vec::new(), 0, 0, false);
        for half in self.0.iter() {
            let now = Survey::of(&half.folder, effort);
            is_partial |= now.stopped_at.or(half.survey.stopped_at).is_some();
            for (path, change, size) in half.compare(&now) {
                let Some(location) = (half.locate)(&names::to_text(path)) else { continue };
                let display_path = location.display();
                total += 1;
                bytes += location.repo_id.len() + location.path.len() + display_path.len() + ENTRY_OVERHEAD_BYTES;
                if bytes <= LIST_BYTES {
                    let (location, size_bytes) = (Some(location), size as i64);
                    files.push(ChangedFile { location, display_path, change: change.into(), size_bytes });
                }
            }
        }
        let warning = if is_partial {
            Some("The workspace is too large to compare in full, so changed_files may lack its deepest files.".into())
        } else {
            (files.len() < total).then(|| format!("changed_files has room for {} of its {total} entries.", files.len()))
        };
        (files, warning)
    }
}

/// Scratch comes first, as it is the execution's own.
fn halves(prepared: &Prepared) -> [Half; 2] {
    let half = |folder: &Arc<Folder>, locate| Half {
        folder: folder.clone(),
        locate,
        taken: survey::now(),
        survey: Survey::default(),
        digests: BTreeMap::new(),
    };
    [half(&prepared.scratch, in_scratch), half(&prepared.git, in_git)]
}

fn in_scratch(path: &str) -> Option<WorkspacePath> {
    (path != STAGED_RUNNER).then(|| WorkspacePath { path: path.into(), ..WorkspacePath::default() })
}

fn in_git(path: &str) -> Option<WorkspacePath> {
    Some(match path.splitn(3, '/').collect::<Vec<_>>()[..] {
        [REPOS, id, path] if check_repo_id(id).is_ok() => {
            WorkspacePath { repo_id: id.into(), path: path.into(), in_git_root: false }
        }
        _ => WorkspacePath { repo_id: String::new(), path: path.into(), in_git_root: true },
    })
}

impl Half {
    fn surveyed(mut self, effort: usize) -> Self {
        self.survey = Survey::of(&self.folder, effort);
        let (mut left, now) = (HASHED_BYTES, survey::now());
        let is_recent = |version: &Version| {
            let tick = if version.changed % 1_000_000_000 == 0 { COARSE_TICK } else { TICK };
            now - version.changed < tick.as_nanos() as i128
        };
        for (path, version) in self.survey.files.iter().filter(|(_, version)| is_recent(version)) {
            if path == STAGED_RUNNER.as_bytes() && (self.locate)(STAGED_RUNNER).is_none() {
                continue;
            }
            let Some(rest) = left.checked_sub(version.size.max(4096)) else {
                std::thread::sleep(TICK);
                break;
            };
            left = rest;
            self.digests.extend(digest(&self.folder, path, version).map(|digest| (path.clone(), digest)));
        }
        self
    }

    /// Each changed path, in order, with what became of it and its size now.
    fn compare<'a>(&'a self, now: &'a Survey) -> Vec<(&'a [u8], FileChange, u64)> {
        let is_rewritten = |path: &[u8], version| {
            self.digests.get(path).is_some_and(|before| digest(&self.folder, path, version) != Some(*before))
        };
        let present = now.files.iter().filter_map(|(path, version)| {
            let change = match self.survey.files.get(path) {
                Some(before) => (before != version || is_rewritten(path, version)).then_some(FileChange::Modified),
                None if self.survey.covers(path) => Some(FileChange::Created),
                // The snapshot did not reach it, so only its time can tell.
                None => (version.changed >= self.taken).then_some(FileChange::Modified),
            };
            Some((path.as_slice(), change?, version.size))
        });
        let gone = self.survey.files.keys().filter(|path| !now.files.contains_key(*path) && now.covers(path));
        let mut changes: Vec<_> = present.chain(gone.map(|path| (path.as_slice(), FileChange::Deleted, 0))).collect();
        changes.sort_unstable_by_key(|(path, ..)| *path);
        changes
    }
}

fn digest(folder: &Folder, path: &[u8], version: &Version) -> Option<[u8; 32]> {
    let name = path.rsplit(|&byte| byte == b'/').next()?;
    digest_of(survey::open(folder, path).ok()?, name, version.size)
}

#[cfg(test)]
mod tests;
