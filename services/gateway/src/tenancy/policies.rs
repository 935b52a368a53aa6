//! What a tenant's two policies add up to.

use std::time::Duration;

use coilpen_proto::{time, v1::TenantPolicy};
use coilpen_store::{PolicyLayer, StoreError, Tenant};
use prost::Message;

use super::{
    RuleSettings, hosts,
    limits::{DEFAULT_TIMEOUT, LIMITS, Limit, MAX_TIMEOUT},
};

/// The tenant's own choices are kept apart from the grant, so that it can undo them and a smaller grant still binds.
#[derive(Clone, Debug, Default)]
pub(crate) struct Policies {
    pub(super) granted: TenantPolicy,
    pub(super) own: TenantPolicy,
}

/// The limits in force for a tenant.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Allowance {
    pub(crate) default_timeout: Duration,
    pub(crate) max_timeout: Duration,
    pub(crate) memory_bytes: u64,
    pub(crate) file_size_bytes: u64,
    pub(crate) open_files: u64,
    pub(crate) tasks: u64,
    pub(crate) disk_bytes: u64,
    pub(crate) inodes: u64,
    pub(crate) max_running: u64,
    pub(crate) max_queued: u64,
    pub(crate) executions_per_minute: u64,
}

impl Policies {
    pub(crate) fn of(tenant: &Tenant) -> Result<Self, StoreError> {
        let decode = |bytes: &[u8]| {
            TenantPolicy::decode(bytes).map_err(|error| StoreError::Unreadable(format!("a policy ({error})")))
        };
        Ok(Self { granted: decode(&tenant.granted_policy)?, own: decode(&tenant.own_policy)? })
    }

    pub(super) fn layer(&mut self, layer: PolicyLayer) -> &mut TenantPolicy {
        match layer {
            PolicyLayer::Granted => &mut self.granted,
            PolicyLayer::Own => &mut self.own,
        }
    }

    pub(super) fn granted_value(&self, limit: &Limit) -> i64 {
        (limit.get)(&self.granted).unwrap_or(limit.standard)
    }

    /// The most that the tenant can choose. A default timeout allows nothing that a request could not ask for.
    pub(super) fn ceiling(&self, limit: &Limit) -> i64 {
        if limit.name == DEFAULT_TIMEOUT.name { self.value(&MAX_TIMEOUT) } else { self.granted_value(limit) }
    }

    fn value(&self, limit: &Limit) -> i64 {
        (limit.get)(&self.own).unwrap_or_else(|| self.granted_value(limit)).min(self.ceiling(limit))
    }

    pub(super) fn effective(&self) -> TenantPolicy {
        let (granted, own) = (&self.granted, &self.own);
        TenantPolicy {
            allowed_hosts: hosts::allowed_by_both(granted.allowed_hosts.as_ref(), own.allowed_hosts.as_ref()),
            denied_hosts: hosts::sorted([&granted.denied_hosts[..], &own.denied_hosts].concat()),
            ..self.with_limits(granted.clone())
        }
    }

    fn with_limits(&self, mut policy: TenantPolicy) -> TenantPolicy {
        for limit in &LIMITS {
            (limit.set)(&mut policy, Some(self.value(limit)));
        }
        policy
    }

    pub(crate) fn rules(&self) -> RuleSettings {
        RuleSettings::of(&self.granted, &self.own)
    }

    pub(crate) fn allowance(&self) -> Allowance {
        let policy = self.with_limits(TenantPolicy::default());
        Allowance {
            default_timeout: time::to_std(policy.default_timeout.unwrap_or_default()),
            max_timeout: time::to_std(policy.max_timeout.unwrap_or_default()),
            memory_bytes: policy.memory_bytes().unsigned_abs(),
            file_size_bytes: policy.file_size_bytes().unsigned_abs(),
            open_files: policy.open_files().unsigned_abs(),
            tasks: policy.tasks().unsigned_abs(),
            disk_bytes: policy.disk_bytes().unsigned_abs(),
            inodes: policy.inodes().unsigned_abs(),
            max_running: policy.max_running().unsigned_abs(),
            max_queued: policy.max_queued().unsigned_abs(),
            executions_per_minute: policy.executions_per_minute().unsigned_abs(),
        }
    }
}
