//! Looks after a session's sandbox between cells, when its threads and processes may still be at work.

use std::{convert::Infallible, sync::Arc, time::Duration};

use coilpen_sandbox::Resident;
use tokio::{
    net::unix::pipe,
    time::{Instant, sleep, sleep_until, timeout},
};

use super::{
    desk::{Demise, Desk},
    opening::Live,
    vigil,
};
use crate::{disk::Meter, memory::Share, watch::Breach};

const LOOK_WHEN_STILL: Duration = Duration::from_secs(1);
const LOOK_WHEN_ACTIVE: Duration = Duration::from_millis(25);
pub(super) const DISK_LOOK_EVERY: Duration = Duration::from_millis(500);
/// Past this much of a stream, its writers wait for the next cell.
const BACKLOG_BYTES: usize = 1 << 20;

pub(super) fn reason_for(breach: Breach) -> &'static str {
    match breach {
        Breach::Memory => "it passed its memory limit",
        Breach::Evicted => "its executor ran short of memory, and it was the largest there",
        Breach::Disk(_) => "it added files when there was no room for them",
    }
}

/// Resolves when the sandbox has ended or must. It can be dropped at any point without losing a byte.
pub(super) async fn demise(live: &mut Live<'_>, desk: &Desk) -> Demise {
    let Live { link, share, meter, limits, backlog: [stdout, stderr], idle_timeout, expiry, .. } = live;
    let expired = |reason| Demise { reason, is_expiry: true };
    tokio::select! {
        biased;
        () = link.resident.dead() => Demise::of("its interpreter died between cells"),
        () = sleep_until(*expiry) => expired("it reached its max_lifetime".into()),
        () = sleep(*idle_timeout) => expired(format!("it had no cell for {} s", idle_timeout.as_secs_f64())),
        breach = breach(&link.resident, limits.memory_bytes, share, meter, desk) => Demise::of(reason_for(breach)),
        never = keep(&link.pipes[0], stdout) => match never {},
        never = keep(&link.pipes[1], stderr) => match never {},
    }
}

async fn breach(resident: &Resident, limit: u64, share: &Share<'_>, meter: &Arc<Meter>, desk: &Desk) -> Breach {
    let mut group = resident.group().clone();
    let (mut pause, mut cpu, mut next_disk_look) = (LOOK_WHEN_ACTIVE, None, Instant::now() + DISK_LOOK_EVERY);
    // The last cell may have been too short to be looked at.
    let mut is_disk_suspect = true;
    loop {
        sleep(LOOK_WHEN_ACTIVE).await;
        let _ = timeout(pause.saturating_sub(LOOK_WHEN_ACTIVE), group.birth()).await;
        let began = Instant::now();
        let Some(holding) = vigil::sample(&group, limit, desk).await else { continue };
        if let Some(breach) = vigil::judge(holding, limit, share) {
            return breach;
        }
        let before = std::mem::replace(&mut cpu, resident.usage().map(|usage| usage.cpu));
        let is_active = holding.processes > 1 || before.is_some_and(|before| Some(before) != cpu);
        pause = vigil::pause_after(began, if is_active { LOOK_WHEN_ACTIVE } else { LOOK_WHEN_STILL });

        is_disk_suspect |= is_active;
        if is_disk_suspect && Instant::now() >= next_disk_look {
            let (meter, group, began) = (meter.clone(), group.clone(), Instant::now());
            if let Ok(Some(full)) = tokio::task::spawn_blocking(move || meter.check(&group.footprint())).await {
                return Breach::Disk(full);
            }
            (is_disk_suspect, next_disk_look) = (false, Instant::now() + vigil::pause_after(began, DISK_LOOK_EVERY));
        }
    }
}

async fn keep(pipe: &pipe::Receiver, backlog: &mut Vec<u8>) -> Infallible {
    while backlog.len() < BACKLOG_BYTES && pipe.readable().await.is_ok() {
        match pipe.try_read_buf(backlog) {
            Ok(1..) => tokio::task::coop::consume_budget().await,
            Err(error) if error.kind() == std::io::ErrorKind::WouldBlock => {}
            _ => break,
        }
    }
    std::future::pending().await
}
