//! Charges a tenant for what the executor itself writes into a workspace. Everything here blocks.

use std::{path::PathBuf, sync::Arc};

use uuid::Uuid;

use super::{Full, Ledger, RESCAN_WHEN_FULL_AFTER, Room, is_nearly_full};
use crate::workspace::Folder;

/// What it has reserved is given back when it is dropped.
pub(crate) struct Account {
    ledger: Arc<Ledger>,
    name: String,
    folder: PathBuf,
    /// A throwaway folder is measured by its run.
    is_lasting: bool,
    quota: Room,
    reserve_bytes: Option<u64>,
}

impl Account {
    pub(super) fn new(ledger: Arc<Ledger>, folder: &Folder, quota: Room, reserve_bytes: Option<u64>) -> Self {
        let (name, is_lasting) = (Uuid::new_v4().to_string(), folder.is_lasting());
        Self { ledger, name, folder: folder.path().to_owned(), is_lasting, quota, reserve_bytes }
    }

    /// Holds this much in all, in place of what it held before, for work that is under way.
    pub fn reserve(&self, room: Room) -> Result<(), Full> {
        if is_nearly_full(&self.folder, self.reserve_bytes) {
            return Err(Full::Volume);
        }
        let fits = || self.ledger.reserve(&self.name, room, self.quota);
        // What adds nothing is let through, so that a tenant over its quota can make a file smaller.
        if room == Room::default() || fits() {
            return Ok(());
        }
        self.ledger.scan(RESCAN_WHEN_FULL_AFTER);
        fits().then_some(()).ok_or(Full::Quota)
    }

    /// Records a change whose size is known.
    pub fn record(&self, added: Room, removed: Room) {
        if self.is_lasting {
            self.ledger.adjust(&self.folder, added, removed);
        }
        self.ledger.set_passing(&self.name, None);
    }

    /// Records any other change, by measuring the folder.
    pub fn measure(&self) {
        if self.is_lasting {
            self.ledger.measure(&self.folder);
        }
        self.ledger.set_passing(&self.name, None);
    }
}

impl Drop for Account {
    fn drop(&mut self) {
        self.ledger.set_passing(&self.name, None);
    }
}
