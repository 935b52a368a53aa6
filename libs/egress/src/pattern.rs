//! An entry in a list of hosts.

use std::{fmt, net::IpAddr, str::FromStr};

use ipnet::IpNet;

use crate::{Host, address::unwrapped, host::shortened};

/// A name, `*.` and a name, an IP address or a CIDR block.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Pattern {
    /// That name alone.
    Name(String),
    /// Every name under this one, at any depth, and not the name itself.
    Subdomains(String),
    /// The addresses in a block, which may hold just one.
    Block(IpNet),
}

impl Pattern {
    /// Whether it matches the host as it is written. No name is in a block.
    pub fn matches(&self, host: &Host) -> bool {
        match (self, host) {
            (Self::Name(own), Host::Name(name)) => own == name,
            (Self::Subdomains(own), Host::Name(name)) => name.strip_suffix(own).is_some_and(|it| it.ends_with('.')),
            (_, Host::Address(address)) => self.covers(*address),
            (Self::Block(_), Host::Name(_)) => false,
        }
    }

    pub(crate) fn covers(&self, address: IpAddr) -> bool {
        matches!(self, Self::Block(block) if block.contains(&address) || block.contains(&unwrapped(address)))
    }
}

impl FromStr for Pattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.parse::<IpNet>() {
            Ok(block) if block == block.trunc() => return Ok(Self::Block(block)),
            // Rounding down would match more than its writer may have meant.
            Ok(block) => {
                return Err(format!(
                    "{text:?} is ambiguous; write {} for the block, or {} alone",
                    block.trunc(),
                    block.addr()
                ));
            }
            Err(_) => {}
        }
        let parent = text.strip_prefix("*.");
        match (parent, parent.unwrap_or(text).parse()) {
            (Some(_), Ok(Host::Name(name))) => Ok(Self::Subdomains(name)),
            (None, Ok(Host::Name(name))) => Ok(Self::Name(name)),
            // A URL may spell an address as "10.1", but in a list that is more likely a slip.
            (None, Ok(Host::Address(address))) if text.trim_matches(['[', ']']).parse::<IpAddr>().is_ok() => {
                Ok(Self::Block(address.into()))
            }
            _ => Err(format!(
                "{:?} is not a host name, `*.` and a host name, an IP address or a CIDR block; leave out any scheme, \
                 port or path",
                shortened(text)
            )),
        }
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(name) => name.fmt(formatter),
            Self::Subdomains(name) => write!(formatter, "*.{name}"),
            Self::Block(block) if block.prefix_len() == block.max_prefix_len() => block.addr().fmt(formatter),
            Self::Block(block) => block.fmt(formatter),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matches(pattern: &str, host: &str) -> bool {
        pattern.parse::<Pattern>().unwrap().matches(&host.parse().unwrap())
    }

    #[test]
    fn a_wildcard_matches_whole_labels_under_its_name() {
        assert!(matches("*.shop.example", "a.shop.example") && matches("*.Shop.example.", "A.b.shop.example."));
        for other in ["shop.example", "myshop.example", "a.shop.example.test"] {
            assert!(!matches("*.shop.example", other), "{other}");
        }
        assert!(matches("shop.example", "SHOP.example") && !matches("shop.example", "a.shop.example"));
    }

    #[test]
    fn a_block_matches_its_addresses_however_they_are_wrapped() {
        for host in ["10.1.2.3", "0xa010203", "[::ffff:10.1.2.3]", "64:ff9b::10.1.2.3", "2002:a01:203::"] {
            assert!(matches("10.1.0.0/16", host) && !matches("10.2.0.0/16", host), "{host}");
        }
    }

    #[test]
    fn what_could_be_read_in_two_ways_is_refused() {
        for entry in ["", "*", "a*.b", "a.*", "*.10.0.0.1", "10.1", "10.0.0.1/8", "db:5432", "https://a.example"] {
            assert!(entry.parse::<Pattern>().unwrap_err().contains(&format!("{entry:?}")), "{entry}");
        }
    }
}
