//! Gets a recorded execution to the executor, at most once.
//!
//! `Start` may be repeated to the same boot, which ignores the repeat. The execution moves to another boot, or ends as
//! not started, only while every attempt so far is known to have failed.

use coilpen_proto::internal::StartRequest;
use tokio::time::Instant;
use tonic::Code;

use super::{Pipeline, endings, journal::Journal};
use crate::{backoff::Backoff, peers::Fault};

impl Pipeline {
    /// Afterwards the execution has ended, or the executor is the one to ask what became of it.
    pub(super) async fn dispatch(&self, journal: &mut Journal, start: StartRequest) {
        let (began, mut backoff) = (Instant::now(), Backoff::brief());
        let mut may_have_started = false;
        loop {
            let Err(fault) = self.executor.start(journal.record(), start.clone()).await else { return };
            tracing::debug!(execution = %journal.record().id, %fault, "cannot start the execution");
            self.readiness.recheck();
            may_have_started |= match &fault {
                // INTERNAL is also how a reply that was cut short appears.
                Fault::Answered(status) => status.code() == Code::Internal,
                Fault::Broken(_) => true,
                _ => false,
            };

            let boot_is_wrong = matches!(fault, Fault::BootGone | Fault::BootElsewhere);
            let hopeless = matches!(fault, Fault::Answered(_)) || began.elapsed() >= self.config.dispatch_grace;
            if may_have_started && (boot_is_wrong || hopeless) {
                return;
            }
            if hopeless {
                return journal.conclude(endings::not_started(fault)).await;
            }
            if !(boot_is_wrong && self.move_to_current_boot(journal).await) {
                backoff.pause().await;
            }

            journal.reread().await;
            let record = journal.record();
            if record.progress.last_sequence > 0 {
                return;
            }
            if record.cancel_time.is_some() && !may_have_started {
                return journal.conclude(endings::cancelled_before_start()).await;
            }
        }
    }

    async fn move_to_current_boot(&self, journal: &mut Journal) -> bool {
        match self.executor.boot_id().await {
            Ok(boot_id) => journal.move_to(boot_id).await,
            Err(_) => false,
        }
    }
}
