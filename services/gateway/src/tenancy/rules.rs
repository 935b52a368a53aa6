//! Which of the rules apply to a tenant's code.

use coilpen_proto::{
    OPTIONAL_RULES,
    internal::{HostPatterns, NetworkRules},
    v1::TenantPolicy,
};

/// A tenant's exemptions, which only a grant can hold, and what it may reach.
#[derive(Debug, Default)]
pub(crate) struct RuleSettings {
    pub(crate) allow_unsafe_mode: bool,
    pub(crate) disabled: Vec<String>,
    pub(crate) apply_to_sessions: bool,
    pub(crate) network: NetworkRules,
}

impl RuleSettings {
    pub(super) fn of(granted: &TenantPolicy, own: &TenantPolicy) -> Self {
        let lists = granted.allowed_hosts.iter().chain(&own.allowed_hosts);
        let network = NetworkRules {
            private_addresses: granted.private_addresses.clone(),
            allowed_hosts: lists.map(|list| HostPatterns { patterns: list.patterns.clone() }).collect(),
            denied_hosts: [&granted.denied_hosts[..], &own.denied_hosts].concat(),
        };
        Self {
            allow_unsafe_mode: granted.allow_unsafe_mode(),
            disabled: granted.disabled_rules.clone(),
            network,
            apply_to_sessions: granted.preflight_sessions() || own.preflight_sessions(),
        }
    }
}

/// The ids in a fixed order, each once. A misspelt one would silently leave its rule on, so it is refused.
pub(super) fn normalise(ids: &[String]) -> Result<Vec<String>, String> {
    if let Some(unknown) = ids.iter().find(|id| !OPTIONAL_RULES.contains(&id.as_str())) {
        return Err(format!(
            "names {unknown:.80?}; the rules that can be turned off are {}",
            OPTIONAL_RULES.join(", ")
        ));
    }
    Ok(OPTIONAL_RULES.iter().map(ToString::to_string).filter(|id| ids.contains(id)).collect())
}
