//! Looks at a running sandbox from outside, for the limits that no rlimit can keep.

use std::{sync::Arc, time::Duration};

use coilpen_sandbox::{Footprint, Sandbox};
use tokio::time::{Instant, sleep};

use crate::{
    disk::{Full, Meter},
    memory::{LOOK_EVERY, Share},
};

/// Ordinary code should meet `RLIMIT_DATA` first, since a `MemoryError` has a traceback and a kill has none.
pub(crate) const MEMORY_MARGIN_BYTES: u64 = 32 << 20;
const DISK_LOOK_EVERY: Duration = Duration::from_millis(50);
/// Measuring a large workspace takes no more than one part in this many of the time.
const DISK_DUTY: u32 = 10;

/// Why the executor killed a sandbox.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Breach {
    Memory,
    /// It was the largest when the executor ran short.
    Evicted,
    Disk(Full),
}

/// Resolves if the sandbox must be killed. A short run is over before the first look.
pub(crate) async fn breach(sandbox: &Sandbox, memory_bytes: u64, share: &Share<'_>, meter: &Arc<Meter>) -> Breach {
    tokio::select! {
        breach = memory(sandbox, memory_bytes, share) => breach,
        full = disk(|| sandbox.footprint(), meter) => Breach::Disk(full),
    }
}

async fn memory(sandbox: &Sandbox, limit: u64, share: &Share<'_>) -> Breach {
    loop {
        sleep(LOOK_EVERY).await;
        match sandbox.memory_bytes() {
            Some(bytes) if bytes > limit.saturating_add(MEMORY_MARGIN_BYTES) => return Breach::Memory,
            Some(bytes) if share.must_yield(bytes) => return Breach::Evicted,
            Some(_) => {}
            // Its first thread has gone. Either it is dying anyway, or the others would run on unwatched.
            None => sandbox.kill(),
        }
    }
}

pub(crate) async fn disk(footprint: impl Fn() -> Footprint, meter: &Arc<Meter>) -> Full {
    let mut pause = DISK_LOOK_EVERY;
    loop {
        sleep(pause).await;
        let (began, meter, footprint) = (Instant::now(), meter.clone(), footprint());
        if let Ok(Some(full)) = tokio::task::spawn_blocking(move || meter.check(&footprint)).await {
            return full;
        }
        pause = DISK_LOOK_EVERY.max(began.elapsed() * DISK_DUTY).min(Duration::from_secs(2));
    }
}
