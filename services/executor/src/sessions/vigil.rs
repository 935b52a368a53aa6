//! Looks at all the processes of a session from outside, for the limits that no rlimit can keep.

use std::time::Duration;

use coilpen_sandbox::{Checkpoint, Group, Holding};
use tokio::time::{Instant, sleep};

use super::desk::Desk;
use crate::{
    memory::{LOOK_EVERY, Share},
    watch::{Breach, MEMORY_MARGIN_BYTES},
};

/// Measuring many large processes takes no more than one part in this many of the time.
const DUTY: u32 = 4;

/// Measures the group, and leaves the figures where callers can see them. `None` once all of it is dead.
pub(super) async fn sample(group: &Group, limit: u64, desk: &Desk) -> Option<Holding> {
    let holding = if group.is_single() {
        group.holding(limit)
    } else {
        let group = group.clone();
        tokio::task::spawn_blocking(move || group.holding(limit)).await.ok()?
    };
    holding.inspect(|&holding| desk.note_sample(holding, limit))
}

pub(super) fn judge(holding: Holding, limit: u64, share: &Share<'_>) -> Option<Breach> {
    if holding.memory_bytes > limit.saturating_add(MEMORY_MARGIN_BYTES) {
        Some(Breach::Memory)
    } else {
        share.must_yield(holding.memory_bytes).then_some(Breach::Evicted)
    }
}

/// Whether the group would be over `limit` without its checkpoint, given what it holds with it.
pub(super) async fn outgrows(group: &Group, checkpoint: &Checkpoint, holding: Holding, limit: u64) -> bool {
    let most = limit.saturating_add(MEMORY_MARGIN_BYTES);
    // The interpreter alone is held by its rlimit.
    let Some(pid) = checkpoint.pid().filter(|_| holding.memory_bytes > most && holding.processes > 2) else {
        return false;
    };
    let group = group.clone();
    let rest = tokio::task::spawn_blocking(move || group.holding_without(pid)).await;
    rest.ok().flatten().is_some_and(|rest| rest.memory_bytes > most)
}

/// The pause before the next look, given when the last began.
pub(super) fn pause_after(began: Instant, least: Duration) -> Duration {
    least.max(began.elapsed() * DUTY)
}

/// Resolves if a running cell must be killed. Meanwhile it keeps the most that was seen in `peak_bytes`.
pub(super) async fn memory(group: &Group, limit: u64, share: &Share<'_>, desk: &Desk, peak_bytes: &mut u64) -> Breach {
    let mut pause = LOOK_EVERY;
    loop {
        sleep(pause).await;
        let began = Instant::now();
        if let Some(holding) = sample(group, limit, desk).await {
            *peak_bytes = holding.memory_bytes.max(*peak_bytes);
            if let Some(breach) = judge(holding, limit, share) {
                return breach;
            }
        }
        pause = pause_after(began, LOOK_EVERY);
    }
}
