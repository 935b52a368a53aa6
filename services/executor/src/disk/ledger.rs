//! What one tenant's workspaces hold, folder by folder.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::{Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use super::Room;
use crate::workspace::lasting_folders;

#[derive(Default)]
struct Entries {
    /// With the time of each measurement.
    lasting: HashMap<PathBuf, (Room, Instant)>,
    /// What each running execution holds that will go with it, and what each write under way has reserved.
    passing: HashMap<String, Room>,
    lasting_total: Room,
}

pub(super) struct Ledger {
    home: PathBuf,
    entries: Mutex<Entries>,
    /// When the last full scan ended. Locked during one.
    scanned: Mutex<Option<Instant>>,
}

impl Ledger {
    pub fn new(home: PathBuf) -> Self {
        Self { home, entries: Mutex::default(), scanned: Mutex::default() }
    }

    fn entries(&self) -> MutexGuard<'_, Entries> {
        self.entries.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn total(&self) -> Room {
        let entries = self.entries();
        entries.lasting_total + entries.passing.values().copied().sum()
    }

    pub fn last_seen_in(&self, folder: &Path) -> Room {
        self.entries().lasting.get(folder).map(|(room, _)| *room).unwrap_or_default()
    }

    /// It blocks.
    pub fn measure(&self, folder: &Path) -> Room {
        let (began, room) = (Instant::now(), Room::used_by(folder));
        let mut entries = self.entries();
        let earlier = entries.lasting.get(folder).copied();
        if earlier.is_none_or(|(_, when)| when <= began) {
            entries.lasting_total =
                entries.lasting_total.less(earlier.map(|(room, _)| room).unwrap_or_default()) + room;
            if room == Room::default() {
                entries.lasting.remove(folder);
            } else {
                entries.lasting.insert(folder.to_owned(), (room, began));
            }
        }
        room
    }

    /// Records a change whose size is known, which spares measuring the folder.
    pub fn adjust(&self, folder: &Path, added: Room, removed: Room) {
        let mut entries = self.entries();
        let (room, _) = entries.lasting.entry(folder.to_owned()).or_insert((Room::default(), Instant::now()));
        let (before, after) = (*room, room.less(removed) + added);
        *room = after;
        entries.lasting_total = entries.lasting_total.less(before) + after;
    }

    /// Sets what `holder` has reserved, unless that would take the total past the quota.
    pub fn reserve(&self, holder: &str, room: Room, quota: Room) -> bool {
        let mut entries = self.entries();
        let others = entries.passing.iter().filter(|(name, _)| *name != holder).map(|(_, room)| *room).sum();
        let fits = !(entries.lasting_total + others + room).exceeds(quota);
        if fits {
            entries.passing.insert(holder.to_owned(), room);
        }
        fits
    }

    pub fn set_passing(&self, execution: &str, room: Option<Room>) {
        let passing = &mut self.entries().passing;
        match room {
            Some(room) => passing.insert(execution.to_owned(), room),
            None => passing.remove(execution),
        };
    }

    /// Whether a scan is due. It is not while one is under way.
    pub fn is_older_than(&self, age: Duration) -> bool {
        self.scanned.try_lock().is_ok_and(|scanned| scanned.is_none_or(|when| when.elapsed() > age))
    }

    /// Measures every folder, unless that was done within `age`. This is how changes by an operator, or by another
    /// executor on the same volume, come to be known. It blocks.
    pub fn scan(&self, age: Duration) {
        let mut scanned = self.scanned.lock().unwrap_or_else(PoisonError::into_inner);
        if scanned.is_some_and(|when| when.elapsed() <= age) {
            return;
        }
        let mut folders: Vec<_> = self.entries().lasting.keys().cloned().collect();
        folders.extend(lasting_folders(&self.home));
        folders.sort();
        folders.dedup();
        for folder in folders {
            self.measure(&folder);
        }
        *scanned = Some(Instant::now());
    }
}
