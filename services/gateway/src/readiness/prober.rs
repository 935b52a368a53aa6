//! Gets the `default` build, prepares each new boot of the executor, and keeps asking whether the peers are there.

use std::{sync::Arc, time::Duration};

use coilpen_proto::{
    Link,
    internal::{Build, ScanRequest},
};
use tokio::time::timeout;

use super::{State, Target};
use crate::{
    backoff::Backoff,
    peers::{EnvManager, Fault},
    pipeline::Pipeline,
};

const LONGEST_REBUILD_PAUSE: Duration = Duration::from_secs(60);

pub(crate) struct Prober {
    pipeline: Arc<Pipeline>,
    env_manager: EnvManager,
    /// Once this is known, runs go on without the env-manager.
    build: Option<Arc<Build>>,
    prepared_boot: Option<String>,
}

/// What a fault in building or warming means.
fn setback(peer: &str, fault: Fault) -> State {
    match fault {
        Fault::Answered(status) => State::Failed(status.message().to_owned()),
        other => unreachable_peer(peer, &other),
    }
}

fn unreachable_peer(peer: &str, fault: &Fault) -> State {
    State::Unreachable(format!("cannot reach the {peer}: {fault}"))
}

impl Prober {
    pub(crate) fn new(pipeline: &Arc<Pipeline>, env_manager: Link) -> Self {
        let env_manager = EnvManager::new(env_manager);
        Self { pipeline: Arc::clone(pipeline), env_manager, build: None, prepared_boot: None }
    }

    pub(crate) async fn run(mut self) {
        let interval = self.pipeline.config.probe_interval;
        let fresh_backoff = || Backoff::new(interval, LONGEST_REBUILD_PAUSE);
        let mut rebuilds = fresh_backoff();
        loop {
            let state = self.probe().await.map_or_else(|setback| setback, State::Ready);
            let readiness = &self.pipeline.readiness;
            readiness.publish(state.clone()).await;
            if let State::Failed(_) = state {
                // The env-manager may have lost the build that the executor could not warm.
                self.build = None;
                rebuilds.pause().await;
            } else {
                rebuilds = fresh_backoff();
                let _ = timeout(interval, readiness.doubt.notified()).await;
            }
        }
    }

    async fn probe(&mut self) -> Result<Target, State> {
        let pipeline = &self.pipeline;
        let build = match &self.build {
            Some(build) => Arc::clone(build),
            None => {
                let build = self.env_manager.default_build(|| pipeline.readiness.note_progress()).await;
                let build = Arc::new(build.map_err(|fault| setback("env-manager", fault))?);
                pipeline.environments.set_default(&build);
                Arc::clone(self.build.insert(build))
            }
        };

        let boot_id = pipeline.executor.boot_id().await.map_err(|fault| unreachable_peer("executor", &fault))?;
        if self.prepared_boot.as_ref() != Some(&boot_id) {
            pipeline.readiness.note_progress();
            if self.prepared_boot.take().is_some() {
                pipeline.readiness.publish(State::Preparing).await;
            }
            pipeline.settle_other_boots(&boot_id).await;
            if pipeline.config.prewarm {
                pipeline.executor.warm(&build.digest).await.map_err(|fault| setback("executor", fault))?;
            }
            self.prepared_boot = Some(boot_id.clone());
        }

        pipeline.policy.scan(ScanRequest::default()).await.map_err(|f| unreachable_peer("policy service", &f))?;
        Ok(Target { build, boot_id })
    }
}
