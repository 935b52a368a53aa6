//! Finds the executions that their own gateway may never finish.

use std::{sync::Arc, time::Duration};

use coilpen_store::Record;
use futures_util::future::join_all;
use tokio::time::{sleep, timeout};

use super::{Pipeline, collect::Collector, now, registry::Subscription};

/// A slow store or executor delays SERVING by no more than this. The collectors go on regardless.
const SETTLE_TIMEOUT: Duration = Duration::from_secs(10);

fn age(record: &Record) -> Duration {
    Duration::from_micros(u64::try_from(now() - record.create_time).unwrap_or(0))
}

impl Pipeline {
    pub(crate) fn start_sweeping(self: &Arc<Self>) {
        let pipeline = Arc::clone(self);
        tokio::spawn(self.shutdown.draining.clone().run_until_cancelled_owned(async move {
            let interval = pipeline.config.sweep_interval;
            let mut youngest = Duration::ZERO;
            loop {
                for record in pipeline.unfinished().await.iter().filter(|record| age(record) >= youngest) {
                    pipeline.ensure_collector(record);
                }
                // From now on, a young record is most likely in another live gateway's hands.
                youngest = interval;
                sleep(interval).await;
            }
        }));

        let pipeline = Arc::clone(self);
        tokio::spawn(self.shutdown.stopped.clone().run_until_cancelled_owned(async move {
            loop {
                sleep(pipeline.config.probe_interval).await;
                pipeline.relay_cancels().await;
            }
        }));
    }

    /// Returns once the executions that earlier boots left unfinished have their outcomes.
    pub(crate) async fn settle_other_boots(self: &Arc<Self>, boot_id: &str) {
        let mut records = self.unfinished().await;
        records.retain(|record| record.placement.as_ref().is_some_and(|placement| placement.boot_id != boot_id));
        records.retain(|record| !record.is_waiting());
        let collectors = records.iter().filter_map(|record| Some((record, self.ensure_collector(record)?)));
        let settled = collectors.map(|(record, mut subscription)| async move {
            // One that this gateway was still dispatching moves to the new boot, and may then run for long.
            let _ = subscription
                .wait_for(|news| {
                    news.as_ref().is_some_and(|it| it.record.is_finished() || it.record.placement != record.placement)
                })
                .await;
        });
        let _ = timeout(SETTLE_TIMEOUT, join_all(settled)).await;
    }

    /// Has this gateway collect an unfinished execution, if it can and is not doing so already.
    pub(super) fn ensure_collector(self: &Arc<Self>, record: &Record) -> Option<Subscription> {
        if record.is_finished() || !self.executor.hosts(record) {
            return None;
        }
        if record.is_waiting() && self.is_held(record) {
            return self.registry.subscribe(&record.id);
        }
        let adoption = self.shutdown.enter().ok().and_then(|entry| Some((entry, self.registry.claim(&record.id)?)));
        let subscription = self.registry.subscribe(&record.id);
        if let Some((entry, claim)) = adoption {
            let collector = Collector::new(self, claim, record.clone(), None);
            tokio::spawn(async move {
                collector.adopt().await;
                drop(entry);
            });
        }
        subscription
    }

    async fn unfinished(&self) -> Vec<Record> {
        let records = self.store.unfinished(&self.executor.name).await;
        records.inspect_err(|error| tracing::warn!(%error, "cannot look for unfinished executions")).unwrap_or_default()
    }
}
