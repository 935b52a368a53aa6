//! Which of the rules apply to a tenant's code.

use coilpen_proto::{OPTIONAL_RULES, internal::NetworkRules, v1::TenantPolicy};

/// A tenant's exemptions. Only a grant can hold them.
#[derive(Debug, Default)]
pub(crate) struct RuleSettings {
    pub(crate) allow_unsafe_mode: bool,
    pub(crate) disabled: Vec<String>,
    pub(crate) apply_to_sessions: bool,
    pub(crate) network: NetworkRules,
}

impl RuleSettings {
    pub(super) fn of(granted: &TenantPolicy) -> Self {
        let network = NetworkRules { private_addresses: granted.private_addresses.clone(), ..Default::default() };
        Self { allow_unsafe_mode: granted.allow_unsafe_mode(), disabled: granted.disabled_rules.clone(), network, apply_to_sessions: false }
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
