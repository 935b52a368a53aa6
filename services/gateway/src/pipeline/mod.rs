//! The life of an execution: `admit`, `preflight`, `record`, `dispatch`, `collect`.
//!
//! The store is the truth. A gateway keeps nothing in memory that another could not work out from it, so any gateway
//! can follow, cancel or finish collecting any execution.

mod admit;
mod cancel;
mod collect;
mod dispatch;
mod endings;
mod follow;
mod journal;
mod list;
mod preflight;
mod read;
mod record;
mod registry;
mod sweep;

use std::sync::Arc;

use coilpen_proto::{Link, time, v1};
use coilpen_store::Store;

use self::{follow::Follower, registry::Registry};
use crate::{
    Config, Peer,
    auth::Caller,
    error::CallError,
    peers::{Executor, Policy},
    readiness::Readiness,
    release::Release,
    shutdown::Shutdown,
};

pub(crate) struct Pipeline {
    pub(crate) config: Config,
    pub(crate) policy: Policy,
    pub(crate) executor: Executor,
    pub(crate) readiness: Readiness,
    pub(crate) shutdown: Shutdown,
    store: Store,
    release: Release,
    registry: Registry,
}

impl Pipeline {
    pub(crate) async fn new(config: Config, store: Store, policy: Link, executor: Peer) -> Self {
        Self {
            config,
            policy: Policy::new(policy),
            executor: Executor::new(executor),
            readiness: Readiness::new().await,
            shutdown: Shutdown::default(),
            release: Release::new(store.clone()),
            registry: Registry::default(),
            store,
        }
    }

    /// Returns once the request is recorded. From the start of that write on, dropping the call changes nothing.
    pub(crate) async fn submit(
        self: &Arc<Self>,
        caller: &Caller,
        request: v1::ExecuteRequest,
    ) -> Result<Follower, CallError> {
        let admitted = admit::admit(request).await?;
        match self.preflight(&admitted).await {
            Ok(scanned) => self.record(caller, admitted, scanned).await,
            // A repeat needs no peer, so it is answered whatever state they are in.
            Err(error) => self.repeat_of(caller, &admitted).await?.ok_or(error),
        }
    }
}

/// The present, as the store keeps time.
fn now() -> i64 {
    time::to_micros(time::now())
}
