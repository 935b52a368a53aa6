//! The check itself, as pure functions: first on a host as it is written, then on the addresses behind it.

use std::net::IpAddr;

use coilpen_proto::internal::NetworkRules;

use crate::{Class, Config, Host, Pattern, Purpose, Refusal, Rule, classify};

/// The gateway stores only entries that parse.
fn patterns(list: &[String]) -> impl Iterator<Item = Pattern> {
    list.iter().filter_map(|entry| entry.parse().ok())
}

/// Whether the tenant's lists allow a host. It comes before any lookup, since a query can itself carry data out.
pub fn check_lists(rules: &NetworkRules, host: &Host) -> Result<(), Refusal> {
    if let Some(pattern) = patterns(&rules.denied_hosts).find(|pattern| pattern.matches(host)) {
        return Err(denied(host, &pattern));
    }
    if rules.allowed_hosts.iter().all(|list| patterns(&list.patterns).any(|pattern| pattern.matches(host))) {
        return Ok(());
    }
    Err(Rule::HostNotAllowed
        .because(format!("{host} is not among the tenant's allowed_hosts. Whoever set that list can add it.")))
}

fn denied(host: &Host, pattern: &Pattern) -> Refusal {
    Rule::DeniedHost.because(format!(
        "{host} matches {pattern} in the tenant's denied_hosts. Whoever set that list can remove the entry."
    ))
}

pub(crate) struct Check<'a> {
    pub config: &'a Config,
    pub rules: &'a NetworkRules,
    pub purpose: Purpose,
    pub host: &'a Host,
    pub port: u16,
}

impl Check<'_> {
    pub fn before_lookup(&self) -> Result<(), Refusal> {
        check_lists(self.rules, self.host)?;
        if matches!(self.purpose, Purpose::Http | Purpose::Tls) { self.check_port() } else { Ok(()) }
    }

    /// The addresses that may be dialled. A name such as `localhost` may have others too.
    pub fn approve(&self, addresses: &[IpAddr]) -> Result<Vec<IpAddr>, Refusal> {
        let verdicts: Vec<_> = addresses.iter().map(|&address| self.check_address(address)).collect();
        let approved: Vec<_> = verdicts.iter().flatten().copied().collect();
        let is_decisive = |refusal: &Refusal| approved.is_empty() || refusal.rule == Rule::DeniedHost;
        verdicts.into_iter().filter_map(Result::err).find(is_decisive).map_or(Ok(approved), Err)
    }

    pub fn check_address(&self, address: IpAddr) -> Result<IpAddr, Refusal> {
        let (host, class) = (self.host, classify(address));
        let verdict = if let Some(pattern) = patterns(&self.rules.denied_hosts).find(|it| it.covers(address)) {
            Err(denied(host, &pattern))
        } else if class == Class::Public {
            self.check_port()
        } else if self.is_listed(address) {
            Ok(())
        } else {
            let verb = if matches!(host, Host::Name(_)) { "resolves to" } else { "is" };
            Err(Rule::PrivateAddress.because(format!(
                "{host} {verb} {class}. The operator can allow it by adding it to the tenant's private_addresses."
            )))
        };
        verdict.map(|()| address).map_err(|refusal| Refusal { address: Some(address), ..refusal })
    }

    fn is_listed(&self, address: IpAddr) -> bool {
        let lists = |pattern: &Pattern| pattern.covers(address) || pattern.matches(self.host);
        self.config.private_addresses.iter().any(lists) || patterns(&self.rules.private_addresses).any(|it| lists(&it))
    }

    pub fn check_port(&self) -> Result<(), Refusal> {
        let (ports, port) = (&self.config.ports, self.port);
        if self.purpose == Purpose::Database || ports.contains(port) {
            return Ok(());
        }
        Err(Rule::PortNotPermitted.because(format!(
            "Port {port} is not permitted: HTTP and HTTPS may use {ports}. The operator can add it to --egress-ports."
        )))
    }
}

#[cfg(test)]
mod tests {
    use coilpen_proto::internal::HostPatterns;

    use super::*;

    fn list(text: &str) -> Vec<String> {
        text.split_whitespace().map(String::from).collect()
    }

    /// What comes of `shop.example`, if it has these addresses.
    fn judge(rules: &NetworkRules, purpose: Purpose, port: u16, addresses: &str) -> Result<String, Rule> {
        let check = Check { config: &Config::default(), rules, purpose, host: &"shop.example".parse().unwrap(), port };
        let addresses: Vec<_> = list(addresses).iter().map(|it| it.parse().unwrap()).collect();
        let approved = check.before_lookup().and_then(|()| check.approve(&addresses)).map_err(|it| it.rule)?;
        Ok(approved.iter().map(ToString::to_string).collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn only_public_and_listed_addresses_are_approved() {
        let with = |listed| NetworkRules { private_addresses: list(listed), ..Default::default() };
        assert_eq!(judge(&with(""), Purpose::Tls, 443, "10.0.0.1 ::1"), Err(Rule::PrivateAddress));
        assert_eq!(judge(&with(""), Purpose::Tls, 443, "10.0.0.1 11.0.0.1").unwrap(), "11.0.0.1");
        assert_eq!(judge(&with("10.0.0.0/8"), Purpose::Tls, 443, "::1 10.0.0.1").unwrap(), "10.0.0.1");
        assert_eq!(judge(&with("shop.example"), Purpose::Tls, 443, "::1 10.0.0.1").unwrap(), "::1 10.0.0.1");
    }

    #[test]
    fn a_host_must_be_on_every_allowlist_and_an_empty_one_allows_nothing() {
        let with = |lists: &[&str]| {
            let allowed_hosts = lists.iter().map(|it| HostPatterns { patterns: list(it) }).collect();
            judge(&NetworkRules { allowed_hosts, ..Default::default() }, Purpose::Tool, 443, "11.0.0.1")
        };
        assert!(with(&[]).is_ok() && with(&["*.example", "a.test shop.example"]).is_ok());
        for lists in [&[""][..], &["*.example", "a.test"], &["11.0.0.1"]] {
            assert_eq!(with(lists), Err(Rule::HostNotAllowed), "{lists:?}");
        }
    }

    #[test]
    fn a_denial_by_name_or_by_any_address_outranks_everything() {
        for denied in ["*.example", "12.0.0.0/8"] {
            let rules = NetworkRules {
                private_addresses: list("shop.example"),
                allowed_hosts: vec![HostPatterns { patterns: list("shop.example") }],
                denied_hosts: list(denied),
            };
            assert_eq!(judge(&rules, Purpose::Http, 80, "11.0.0.1 12.0.0.1"), Err(Rule::DeniedHost));
        }
    }

    #[test]
    fn ports_bind_code_everywhere_other_web_clients_in_public_and_databases_nowhere() {
        let rules = NetworkRules { private_addresses: list("10.0.0.1"), ..Default::default() };
        let passes = |purpose| ["10.0.0.1", "11.0.0.1"].map(|address| judge(&rules, purpose, 5432, address).is_ok());
        assert_eq!([Purpose::Http, Purpose::Tls].map(passes), [[false, false]; 2]);
        assert_eq!([Purpose::Tool, Purpose::Git, Purpose::Index].map(passes), [[true, false]; 3]);
        assert_eq!(passes(Purpose::Database), [true, true]);
    }
}
