//! Shares a gateway between tenants. Nothing here touches the store, so each gateway counts for itself.

mod buckets;
mod enqueue;
mod queue;
mod rate_limit;

use std::time::Duration;

pub(crate) use buckets::Buckets;
use coilpen_store::TenantId;
pub(crate) use enqueue::{EnqueueLayer, Ticketed};
pub(crate) use queue::{Queue, Ticket};
pub(crate) use rate_limit::RateLimitLayer;

/// What a request asks of the gateway, and the limits of its tenant.
#[derive(Clone, Copy)]
pub(crate) struct Demand<'a> {
    pub(crate) tenant: &'a TenantId,
    /// The memory that it holds while it waits.
    pub(crate) bytes: u64,
    pub(crate) max_running: u64,
    pub(crate) max_queued: u64,
    pub(crate) per_minute: u64,
}

/// A request that counts against its tenant's quotas.
pub(crate) trait Metered {
    fn demand(&self) -> Demand<'_>;
}

/// Why a request was turned away for now.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Overload {
    #[error("the tenant has reached its limit of {per_minute} {what} a minute")]
    Rate { what: &'static str, per_minute: u64, wait: Duration },
    #[error("no slot is free for the tenant, and its queue is at its limit of {0} executions (max_queued)")]
    QueueLength(u64),
    #[error("no slot is free for the tenant, and it has no share left of the {0} bytes that waiting requests may hold")]
    QueueBytes(u64),
}
