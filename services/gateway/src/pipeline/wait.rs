//! Keeps a recorded execution back until the queue gives it a slot.
//!
//! While it waits its record names no boot, which proves to any gateway that it has not started. The code's variables
//! are only in this gateway's memory, so it renews a hold on the record, and another ends the execution if that lapses.

use std::time::Duration;

use coilpen_proto::internal::Finished;
use coilpen_store::Record;
use tokio::time::sleep;

use super::{Pipeline, endings, journal::Journal};
use crate::stored::now;

/// Two renewals may fail before a hold lapses.
const RENEWALS_PER_GRACE: u32 = 3;

impl Pipeline {
    /// Afterwards the record names `boot_id`, or the execution has ended.
    pub(super) async fn wait_for_slot(&self, journal: &mut Journal, boot_id: String) {
        while journal.record().is_waiting() {
            if journal.record().cancel_time.is_some() || self.shutdown.grace_over.is_cancelled() {
                journal.conclude(endings::cancelled_before_start()).await;
                continue;
            }
            let has_slot = tokio::select! {
                biased;
                () = self.shutdown.grace_over.cancelled() => false,
                () = journal.nudged() => false,
                () = journal.slot() => true,
                () = sleep(self.config.dispatch_grace / RENEWALS_PER_GRACE) => {
                    if let Err(error) = self.store.hold(journal.record(), now()).await {
                        tracing::warn!(execution = %journal.record().id, %error, "cannot renew the hold");
                    }
                    false
                }
            };
            if !(has_slot && journal.move_to(boot_id.clone()).await) {
                journal.reread().await;
            }
        }
    }

    /// Whether the gateway that made a record may still be about to start it.
    pub(super) fn is_held(&self, record: &Record) -> bool {
        let silence = now() - record.hold_time.unwrap_or(record.create_time);
        Duration::from_micros(u64::try_from(silence).unwrap_or(0)) < self.config.dispatch_grace
    }
}

/// The end of a waiting execution whose hold has lapsed.
pub(super) fn abandoned(record: &Record) -> Finished {
    match record.cancel_time {
        Some(_) => endings::cancelled_before_start(),
        None => endings::not_started("the gateway in whose queue it waited has stopped"),
    }
}
