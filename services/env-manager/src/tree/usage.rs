//! Measures the room that trees take, while they may be changing.

use std::{
    fs::Metadata,
    io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::{Duration, Instant, SystemTime},
};

use walkdir::WalkDir;

/// What even an empty file or folder counts as, so that their number is capped too.
const SMALLEST_BYTES: u64 = 4096;
const SHORTEST_PAUSE: Duration = Duration::from_millis(500);
/// How much longer than a measurement the pause after it lasts.
const PAUSE_FACTOR: u32 = 5;

/// A file with holes counts in full, as it does in an archive.
pub(super) fn room_taken(metadata: &Metadata) -> u64 {
    metadata.len().max(metadata.blocks().saturating_mul(512)).max(SMALLEST_BYTES)
}

/// The bytes in what has changed since a time. A tree that hides a part of itself counts as endless.
pub fn usage(root: &Path, since: SystemTime) -> u64 {
    let since = since.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs();
    let has_gone = |error: &io::Error| matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory);
    let sizes = WalkDir::new(root).into_iter().map(|entry| match entry.and_then(|entry| entry.metadata()) {
        // No program can set a change time back.
        Ok(metadata) if metadata.ctime().unsigned_abs() >= since => room_taken(&metadata),
        Err(error) if !error.io_error().is_some_and(has_gone) => u64::MAX,
        _ => 0,
    });
    sizes.fold(0, u64::saturating_add)
}

/// Returns once more than `max_bytes` have been written to the folders, and until then keeps looking.
pub async fn outgrown(folders: Vec<PathBuf>, max_bytes: u64) {
    let (since, mut pause) = (SystemTime::now(), SHORTEST_PAUSE);
    loop {
        tokio::time::sleep(pause).await;
        let (folders, started) = (folders.clone(), Instant::now());
        let measure = move || folders.iter().map(|folder| usage(folder, since)).fold(0, u64::saturating_add);
        if tokio::task::spawn_blocking(measure).await.is_ok_and(|bytes| bytes > max_bytes) {
            return;
        }
        pause = SHORTEST_PAUSE.max(started.elapsed() * PAUSE_FACTOR);
    }
}
