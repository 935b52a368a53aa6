//! Holds each tenant to its quota, and keeps the volume from filling.
//!
//! File systems' own quotas need privileges, so this measures instead: a run's folders while it runs and after it, and
//! all of a tenant's now and then. A run can overshoot by what it writes between two looks.

mod account;
mod ledger;
mod room;

use std::{
    collections::HashMap,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

pub(crate) use account::Account;
use coilpen_sandbox::Footprint;
use ledger::Ledger;
pub(crate) use room::Room;

use crate::{
    job::Job,
    workspace::{Folder, Prepared},
};

const RESCAN_AFTER: Duration = Duration::from_secs(60);
/// A tenant that seems to be over its quota is looked at again before a run suffers for it.
const RESCAN_WHEN_FULL_AFTER: Duration = Duration::from_secs(1);
/// What every workspace starts with is not growth.
const SLACK: Room = Room { bytes: 96 << 10, inodes: 14 };
/// A run that has written this much is suspected when the volume is nearly full, even if its folders show nothing.
const HEAVY_WRITER_BYTES: u64 = 64 << 20;
/// A workspace with no more than this is measured before the caller is answered, as that takes next to no time.
const SMALL_WORKSPACE_INODES: u64 = 200;
const DEFAULT_RESERVE: Room = Room { bytes: 1 << 30, inodes: 10_000 };

/// Why no more may be written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Full {
    Quota,
    Volume,
}

pub(crate) struct Disk {
    reserve_bytes: Option<u64>,
    ledgers: Mutex<HashMap<PathBuf, Arc<Ledger>>>,
}

/// One run's use of the disk. Everything here blocks.
pub(crate) struct Meter {
    ledger: Arc<Ledger>,
    execution: String,
    quota: Room,
    largest_file: u64,
    reserve_bytes: Option<u64>,
    scratch: PathBuf,
    lasting: Vec<PathBuf>,
    throwaway: Option<PathBuf>,
    at_start: Room,
}

impl Disk {
    /// `reserve_bytes` of the volume are kept free. The default is a twentieth of it, and at most 1 GiB.
    pub fn new(reserve_bytes: Option<u64>) -> Self {
        Self { reserve_bytes, ledgers: Mutex::default() }
    }

    /// For what the executor itself adds to a folder, or takes from it. It blocks.
    pub fn account(&self, folder: &Folder, quota: Room) -> Account {
        Account::new(self.ledger(folder.tenants_home(), quota), folder, quota, self.reserve_bytes)
    }

    /// Measures the `git` or `scratch` folder in `base`, which the executor has shrunk or removed. It blocks.
    pub fn remeasure(&self, base: &Path) {
        let ledgers = self.ledgers.lock().unwrap_or_else(PoisonError::into_inner);
        let ledger = base.ancestors().find_map(|home| ledgers.get(home)).cloned();
        drop(ledgers);
        if let Some(ledger) = ledger {
            for name in ["git", "scratch"] {
                ledger.measure(&base.join(name));
            }
        }
    }

    /// It blocks.
    fn ledger(&self, home: &Path, quota: Room) -> Arc<Ledger> {
        let mut ledgers = self.ledgers.lock().unwrap_or_else(PoisonError::into_inner);
        let ledger = ledgers.entry(home.to_owned()).or_insert_with(|| Arc::new(Ledger::new(home.to_owned()))).clone();
        drop(ledgers);

        if ledger.total().exceeds(quota) {
            ledger.scan(RESCAN_WHEN_FULL_AFTER);
        } else if ledger.is_older_than(Duration::MAX) {
            ledger.scan(Duration::MAX);
        } else if ledger.is_older_than(RESCAN_AFTER) {
            let ledger = ledger.clone();
            tokio::task::spawn_blocking(move || ledger.scan(RESCAN_AFTER));
        }
        ledger
    }

    /// It blocks.
    pub fn meter(&self, job: &Job, prepared: &Prepared) -> Meter {
        let quota = job.allowance.disk;
        let ledger = self.ledger(&prepared.tenants_home, quota);
        let lasting = prepared.lasting_folders();
        Meter {
            at_start: lasting.iter().map(|folder| ledger.last_seen_in(folder)).sum(),
            execution: job.id.clone(),
            largest_file: job.allowance.kernel.file_size_bytes,
            reserve_bytes: self.reserve_bytes,
            scratch: prepared.workspace.scratch.clone(),
            throwaway: prepared.throwaway.clone(),
            ledger,
            quota,
            lasting,
        }
    }
}

impl Meter {
    /// As things were last seen.
    pub fn full(&self) -> Option<Full> {
        if self.ledger.total().exceeds(self.quota) {
            Some(Full::Quota)
        } else {
            is_nearly_full(&self.scratch, self.reserve_bytes).then_some(Full::Volume)
        }
    }

    /// Measures a running sandbox, and says whether it must be stopped. One that adds nothing is left to run.
    pub fn check(&self, footprint: &Footprint) -> Option<Full> {
        let device = self.scratch.metadata().map_or(0, |folder| folder.dev());
        let deleted = footprint.deleted_files(device, self.largest_file);
        let passing = deleted.into_iter().map(|bytes| Room { bytes, inodes: 1 });
        let passing = passing.chain(self.throwaway.as_deref().map(Room::used_by)).sum();
        self.ledger.set_passing(&self.execution, Some(passing));

        let grew = (self.measure_lasting() + passing).less(self.at_start).exceeds(SLACK);
        self.full().filter(|&why| grew || why == Full::Volume && footprint.written_bytes() > HEAVY_WRITER_BYTES)
    }

    fn measure_lasting(&self) -> Room {
        self.lasting.iter().map(|folder| self.ledger.measure(folder)).sum()
    }

    /// Whether [`Self::settle`] has anything to do.
    pub fn has_lasting_folders(&self) -> bool {
        !self.lasting.is_empty()
    }

    pub fn is_quick_to_settle(&self) -> bool {
        self.at_start.inodes <= SMALL_WORKSPACE_INODES
    }

    /// Records what the run has left behind, and says whether the next may write.
    pub fn settle(&self) -> Option<Full> {
        self.forget_passing();
        self.measure_lasting();
        self.full()
    }

    /// It does not block.
    pub fn forget_passing(&self) {
        self.ledger.set_passing(&self.execution, None);
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        self.forget_passing();
    }
}

fn is_nearly_full(folder: &Path, reserve_bytes: Option<u64>) -> bool {
    rustix::fs::statvfs(folder).is_ok_and(|volume| {
        let bytes = |blocks: u64| blocks.saturating_mul(volume.f_frsize);
        let reserve = reserve_bytes.unwrap_or(DEFAULT_RESERVE.bytes.min(bytes(volume.f_blocks) / 20));
        // A file system that makes inodes as it goes reports none at all.
        bytes(volume.f_bavail) < reserve || volume.f_favail < DEFAULT_RESERVE.inodes.min(volume.f_files / 20)
    })
}
