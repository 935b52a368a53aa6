//! Why a destination is not reached.

/// What stood in the way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rule {
    /// It is neither a name nor an address.
    InvalidHost,
    /// It is on the tenant's `denied_hosts`.
    DeniedHost,
    /// The tenant has `allowed_hosts`, and it is not among them.
    HostNotAllowed,
    /// The operator does not permit its port.
    PortNotPermitted,
    /// It is not public, and the operator has not listed it.
    PrivateAddress,
    /// Its name has no address. Unlike the others, this may pass.
    Unresolved,
    /// What was sent to it is not HTTP or TLS.
    Protocol,
    /// No more destinations can be audited.
    TooManyDestinations,
}

impl Rule {
    /// As in `Destination.blocked_rule`.
    pub fn name(self) -> &'static str {
        match self {
            Self::InvalidHost => "invalid_host",
            Self::DeniedHost => "denied_host",
            Self::HostNotAllowed => "host_not_allowed",
            Self::PortNotPermitted => "port_not_permitted",
            Self::PrivateAddress => "private_address",
            Self::Unresolved => "unresolved_host",
            Self::Protocol => "protocol_not_allowed",
            Self::TooManyDestinations => "too_many_destinations",
        }
    }

    /// A refusal under this rule.
    pub fn because(self, reason: impl Into<String>) -> Refusal {
        Refusal { rule: self, reason: reason.into(), address: None }
    }
}

/// A destination that is not reached.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{reason}")]
pub struct Refusal {
    /// What stood in the way.
    pub rule: Rule,
    /// Why, and what would allow it. It is for the tenant.
    pub reason: String,
    pub(crate) address: Option<std::net::IpAddr>,
}
