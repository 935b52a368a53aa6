//! Judges a destination.

use std::sync::Arc;

use coilpen_proto::{internal::NetworkRules, time, v1::Destination};

use crate::{Config, Host, Refusal, Route, Rule, host::shortened, resolver::resolve, rules::Check};

/// What a destination is reached for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Purpose {
    /// Code's own plain HTTP.
    Http,
    /// Code's own HTTPS.
    Tls,
    /// A tenant's tool.
    Tool,
    /// A saved connection.
    Database,
    /// A repository's source.
    Git,
    /// A private package index.
    Index,
}

impl Purpose {
    /// As in `Destination.purpose`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Http => "http",
            Self::Tls => "tls",
            Self::Tool => "tool",
            Self::Database => "database",
            Self::Git => "git",
            Self::Index => "index",
        }
    }
}

/// What was decided about a destination.
#[derive(Debug)]
pub struct Judgement {
    /// The record to audit, before anything is dialled.
    pub destination: Destination,
    /// The way there, or why there is none.
    pub route: Result<Route, Refusal>,
}

impl Judgement {
    /// A refusal that needed no lookup.
    pub fn refused(purpose: Purpose, host: &str, port: u16, refusal: Refusal) -> Self {
        Self::of(purpose, host, port, Err(refusal))
    }

    fn of(purpose: Purpose, host: &str, port: u16, route: Result<Route, Refusal>) -> Self {
        let (address, blocked_rule, reason) = match &route {
            Ok(route) => (route.addresses.first().copied(), "", ""),
            Err(refusal) => (refusal.address, refusal.rule.name(), refusal.reason.as_str()),
        };
        let destination = Destination {
            host: shortened(host),
            port: port.into(),
            purpose: purpose.name().into(),
            blocked_rule: blocked_rule.into(),
            reason: reason.into(),
            address: address.map(|address| address.to_string()).unwrap_or_default(),
            create_time: Some(time::now()),
        };
        Self { destination, route }
    }
}

/// Applies the operator's settings and a tenant's rules. Clones are cheap.
#[derive(Clone, Debug)]
pub struct Dialer(Arc<Config>);

impl Dialer {
    /// It reads nothing and connects to nothing.
    pub fn new(config: &Config) -> Self {
        Self(Arc::new(config.clone()))
    }

    /// `host` is in any spelling that a URL allows. A name is looked up only if the lists allow it.
    pub async fn judge(&self, rules: &NetworkRules, purpose: Purpose, host: &str, port: u16) -> Judgement {
        let route = match host.parse() {
            Ok(host) => self.route(Check { config: &self.0, rules, purpose, host: &host, port }).await,
            Err(problem) => Err(Rule::InvalidHost.because(format!("{problem}."))),
        };
        Judgement::of(purpose, host, port, route)
    }

    async fn route(&self, check: Check<'_>) -> Result<Route, Refusal> {
        let Check { host, port, .. } = check;
        check.before_lookup()?;
        let found = resolve(host).await;
        let upstream = self.0.upstream.as_ref().filter(|it| !it.is_bypassed(host, found.as_deref().unwrap_or(&[])));
        let addresses = match (found, upstream.is_some_and(|upstream| upstream.resolves_names)) {
            // The upstream proxy may pick any of them.
            (Ok(found), true) => found.into_iter().map(|it| check.check_address(it)).collect::<Result<_, _>>()?,
            (Err(_), true) => check.check_port().map(|()| Vec::new())?,
            (found, false) => check.approve(&found?)?,
        };
        Ok(Route { host: Host::clone(host), port, addresses, upstream: upstream.cloned() })
    }
}
