//! The audit log.
//!
//! Executions, decisions and changes are recorded by whoever makes them. Later, and off their path, `sealer` copies
//! each into its tenant's log as an `entry`, under a signed `seal` that names the seal before it. `chain` reads a log
//! back, and `verifier` judges what was read, here or offline.

mod chain;
mod entry;
mod findings;
mod seal;
mod sealer;
mod service;
mod verifier;

use std::{sync::Arc, time::Duration};

pub use seal::Head;
pub(crate) use sealer::Sealer;
pub(crate) use service::AuditLog;
use tokio::time::{sleep, timeout};
pub use verifier::Verifier;

use crate::pipeline::Pipeline;

/// How long a gateway that is stopping, or a call, spends on a backlog.
const PATIENCE: Duration = Duration::from_secs(2);

/// It sleeps first, so that an embedded server's one run has the database to itself.
pub(crate) fn start(pipeline: &Arc<Pipeline>) {
    let (sealer, interval) = (Sealer::new(&pipeline.config, &pipeline.store), pipeline.config.seal_interval);
    tokio::spawn(pipeline.shutdown.draining.clone().run_until_cancelled_owned(async move {
        loop {
            sleep(interval).await;
            sealer.catch_up().await;
        }
    }));
}

/// Seals what the last executions left. What this does not get to is left for the next gateway.
pub(crate) async fn finish(pipeline: &Pipeline) {
    if timeout(PATIENCE, Sealer::new(&pipeline.config, &pipeline.store).catch_up()).await.is_err() {
        tracing::info!("stopping with records that are not yet sealed");
    }
}
