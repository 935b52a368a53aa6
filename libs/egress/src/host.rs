//! A host in its one spelling.

use std::{fmt, net::IpAddr, str::FromStr};

const LONGEST_NAME: usize = 253;
const LONGEST_LABEL: usize = 63;

/// A name or an address, read as a browser would read it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Host {
    /// In lower-case ASCII, with no dot at its end.
    Name(String),
    /// Never an IPv4 address mapped into IPv6.
    Address(IpAddr),
}

impl Host {
    /// As it is written in a URL, with a port.
    pub fn with_port(&self, port: u16) -> String {
        match self {
            Self::Address(IpAddr::V6(address)) => format!("[{address}]:{port}"),
            _ => format!("{self}:{port}"),
        }
    }
}

impl FromStr for Host {
    type Err = String;

    /// An IPv6 address may come with or without its brackets.
    fn from_str(text: &str) -> Result<Self, String> {
        let is_label = |label: &str| {
            (1..=LONGEST_LABEL).contains(&label.len())
                && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
        };
        let malformed = || format!("{:?} is not a host name or an IP address", shortened(text));
        if let Ok(address) = text.parse::<IpAddr>() {
            return Ok(Self::Address(address.to_canonical()));
        }
        match url::Host::parse(text).map_err(|_| malformed())? {
            url::Host::Ipv4(address) => Ok(Self::Address(address.into())),
            url::Host::Ipv6(address) => Ok(Self::Address(address.to_canonical())),
            url::Host::Domain(name) => {
                let name = name.strip_suffix('.').unwrap_or(&name);
                let is_name = name.len() <= LONGEST_NAME && name.split('.').all(is_label);
                is_name.then(|| Self::Name(name.to_owned())).ok_or_else(malformed)
            }
        }
    }
}

/// As much of a supposed host as a real one could be, with nothing in it that a terminal would act on.
pub(crate) fn shortened(text: &str) -> String {
    text[..text.floor_char_boundary(LONGEST_NAME)].replace(char::is_control, "?")
}

impl fmt::Display for Host {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(name) => name.fmt(formatter),
            Self::Address(address) => address.fmt(formatter),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_an_address_is_that_address() {
        let spellings = "127.0.0.1 127.1 2130706433 0x7f000001 0177.0.0.1 0X7F.0.1 127.0.0.1. １２７。０。０。１ \
                         %31%32%37.0.0.1 ::ffff:127.0.0.1 [::FFFF:7f00:1]";
        for spelling in spellings.split_whitespace() {
            assert_eq!(spelling.parse(), Ok(Host::Address([127, 0, 0, 1].into())), "{spelling}");
        }
    }

    #[test]
    fn every_spelling_of_a_name_is_that_name() {
        for spelling in ["bücher.example", "BÜCHER.Example.", "XN--BCHER-KVA.example", "bücher。example"] {
            assert_eq!(spelling.parse(), Ok(Host::Name("xn--bcher-kva.example".into())), "{spelling}");
        }
    }

    #[test]
    fn what_is_neither_is_refused() {
        let long = "a.".repeat(200);
        for text in
            ["", ".", "a..b", "a.b..", "a b", "a/b", "a:80", "u@a", "a\0b", "*.a", "1.2.3.4.5", "fe80::1%lo", &long]
        {
            assert!(text.parse::<Host>().is_err(), "{text}");
        }
    }
}
