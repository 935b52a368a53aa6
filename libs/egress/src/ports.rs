//! The ports that the operator permits.

use std::{fmt, ops::RangeInclusive, str::FromStr};

/// Ports and ranges of them, written as `443,8000-8999`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ports(Vec<RangeInclusive<u16>>);

impl Ports {
    pub(crate) fn contains(&self, port: u16) -> bool {
        self.0.iter().any(|range| range.contains(&port))
    }
}

impl Default for Ports {
    fn default() -> Self {
        Self([80, 443, 8080, 8443].map(|port| port..=port).into())
    }
}

impl FromStr for Ports {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let range = |entry: &str| {
            let (first, last) = entry.split_once('-').unwrap_or((entry, entry));
            match (first.trim().parse(), last.trim().parse()) {
                (Ok(first), Ok(last)) if (1..=last).contains(&first) => Ok(first..=last),
                _ => Err(format!("{entry:?} is not a port from 1 to 65535, or a range such as 8000-8999")),
            }
        };
        text.split(',').map(range).collect::<Result<_, _>>().map(Self)
    }
}

impl fmt::Display for Ports {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let show = |range: &RangeInclusive<u16>| match (range.start(), range.end()) {
            (first, last) if first == last => first.to_string(),
            (first, last) => format!("{first}-{last}"),
        };
        self.0.iter().map(show).collect::<Vec<_>>().join(",").fmt(formatter)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_includes_both_of_its_ends() {
        let ports: Ports = "443, 8000-8002".parse().unwrap();
        assert_eq!(Vec::from_iter((0..=u16::MAX).filter(|&port| ports.contains(port))), [443, 8000, 8001, 8002]);
        assert_eq!(ports.to_string(), "443,8000-8002");
        for text in ["", "0", "65536", "9-8", "80,", "https", "1-2-3"] {
            assert!(text.parse::<Ports>().is_err(), "{text}");
        }
    }
}
