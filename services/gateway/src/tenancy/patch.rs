//! A change to one of a tenant's policies.

use coilpen_proto::v1::{HostList, TenantPolicy};
use coilpen_store::PolicyLayer;

use super::{
    Policies, hosts,
    limits::{DEFAULT_TIMEOUT, LIMITS, Limit},
    rules,
};
use crate::error::{CallError, Field};

const PRIVATE_ADDRESSES: &str = "private_addresses";
const ALLOWED_HOSTS: &str = "allowed_hosts";
const DENIED_HOSTS: &str = "denied_hosts";
const ALLOW_UNSAFE_MODE: &str = "allow_unsafe_mode";
const DISABLED_RULES: &str = "disabled_rules";
const PREFLIGHT_SESSIONS: &str = "preflight_sessions";

/// Values that are each well formed, and that whoever may write to the layer may ask for.
pub(crate) struct Patch {
    pub(super) layer: PolicyLayer,
    /// `None` unsets a limit.
    limits: Vec<(&'static Limit, Option<i64>)>,
    private_addresses: Option<Vec<String>>,
    allowed_hosts: Option<Option<HostList>>,
    denied_hosts: Option<Vec<String>>,
    allow_unsafe_mode: Option<Option<bool>>,
    disabled_rules: Option<Vec<String>>,
    preflight_sessions: Option<Option<bool>>,
}

impl Patch {
    pub(crate) fn parse(
        layer: PolicyLayer,
        values: Option<TenantPolicy>,
        mask: Option<Vec<String>>,
    ) -> Result<Self, CallError> {
        let (values, mask) = (values.unwrap_or_default(), mask.unwrap_or_default());
        let is_field = |path: &str| {
            [PRIVATE_ADDRESSES, ALLOWED_HOSTS, DENIED_HOSTS, ALLOW_UNSAFE_MODE, DISABLED_RULES, PREFLIGHT_SESSIONS]
                .contains(&path)
                || LIMITS.iter().any(|limit| limit.name == path)
        };
        if let Some(path) = mask.iter().find(|path| !is_field(path)) {
            return Err(Field::UpdateMask.invalid(format!("names {path:?}, which is not a field of a policy")));
        }
        let applies = |name, is_present| if mask.is_empty() { is_present } else { mask.iter().any(|it| it == name) };

        let limits = LIMITS.iter().map(|limit| (limit, (limit.get)(&values)));
        let limits: Vec<_> = limits.filter(|(limit, value)| applies(limit.name, value.is_some())).collect();
        limits.iter().try_for_each(|&(limit, value)| value.map_or(Ok(()), |value| check_range(limit, value)))?;

        let private_addresses = match (applies(PRIVATE_ADDRESSES, !values.private_addresses.is_empty()), layer) {
            (false, _) => None,
            (true, PolicyLayer::Own) => {
                return Err(CallError::NotGranted("only the operator's grant can allow private addresses".into()));
            }
            (true, PolicyLayer::Granted) => {
                Some(hosts::normalise(PRIVATE_ADDRESSES, &values.private_addresses, hosts::MOST_PRIVATE)?)
            }
        };
        let allowed = |list: &HostList| {
            hosts::normalise(ALLOWED_HOSTS, &list.patterns, hosts::MOST).map(|patterns| HostList { patterns })
        };
        let allowed_hosts = applies(ALLOWED_HOSTS, values.allowed_hosts.is_some())
            .then(|| values.allowed_hosts.as_ref().map(allowed).transpose())
            .transpose()?;
        let denied_hosts = applies(DENIED_HOSTS, !values.denied_hosts.is_empty())
            .then(|| hosts::normalise(DENIED_HOSTS, &values.denied_hosts, hosts::MOST))
            .transpose()?;
        let allow_unsafe_mode =
            applies(ALLOW_UNSAFE_MODE, values.allow_unsafe_mode.is_some()).then_some(values.allow_unsafe_mode);
        let disabled_rules = applies(DISABLED_RULES, !values.disabled_rules.is_empty())
            .then(|| {
                rules::normalise(&values.disabled_rules)
                    .map_err(|problem| Field::Policy(DISABLED_RULES).invalid(problem))
            })
            .transpose()?;
        if layer == PolicyLayer::Own && (allow_unsafe_mode.is_some() || disabled_rules.is_some()) {
            return Err(CallError::NotGranted("only the operator's grant can turn rules off".into()));
        }
        let preflight_sessions =
            applies(PREFLIGHT_SESSIONS, values.preflight_sessions.is_some()).then_some(values.preflight_sessions);
        Ok(Self {
            layer,
            limits,
            private_addresses,
            allowed_hosts,
            denied_hosts,
            allow_unsafe_mode,
            disabled_rules,
            preflight_sessions,
        })
    }

    pub(super) fn apply(&self, mut policies: Policies) -> Result<Policies, CallError> {
        if let (PolicyLayer::Own, Some(Some(own)), Some(granted)) =
            (self.layer, &self.allowed_hosts, &policies.granted.allowed_hosts)
        {
            hosts::check_within(own, granted)?;
        }
        let policy = policies.layer(self.layer);
        for &(limit, value) in &self.limits {
            (limit.set)(policy, value);
        }
        if let Some(addresses) = &self.private_addresses {
            policy.private_addresses.clone_from(addresses);
        }
        if let Some(allowed) = &self.allowed_hosts {
            policy.allowed_hosts.clone_from(allowed);
        }
        if let Some(denied) = &self.denied_hosts {
            policy.denied_hosts.clone_from(denied);
        }
        if let Some(allowed) = self.allow_unsafe_mode {
            policy.allow_unsafe_mode = allowed;
        }
        if let Some(ids) = &self.disabled_rules {
            policy.disabled_rules.clone_from(ids);
        }
        if let Some(applies) = self.preflight_sessions {
            policy.preflight_sessions = applies;
        }
        // A grant is not bound by what the tenant chose under an earlier one.
        let bounds = match self.layer {
            PolicyLayer::Granted => &Policies { granted: policies.granted.clone(), ..Policies::default() },
            PolicyLayer::Own => &policies,
        };
        for &(limit, value) in &self.limits {
            let ceiling = bounds.ceiling(limit);
            let Some(value) = value.filter(|&value| value > ceiling) else { continue };
            let (name, value, ceiling) = (limit.name, (limit.show)(value), (limit.show)(ceiling));
            return Err(if name == DEFAULT_TIMEOUT.name {
                Field::Policy(name).invalid(format!("is {value}, and cannot exceed the max_timeout of {ceiling}"))
            } else {
                CallError::NotGranted(format!("{name} cannot be {value}: the operator has granted {ceiling}"))
            });
        }
        Ok(policies)
    }
}

fn check_range(limit: &Limit, value: i64) -> Result<(), CallError> {
    if limit.range.contains(&value) {
        return Ok(());
    }
    let [value, least, most] = [value, *limit.range.start(), *limit.range.end()].map(limit.show);
    Err(Field::Policy(limit.name).invalid(format!("is {value}, and must be between {least} and {most}")))
}
