//! The private destinations that a grant may list.

use std::net::IpAddr;

use ipnet::IpNet;

/// With the length of a name, this keeps a full page of tenants within one gRPC message.
const MOST: usize = 32;
const LONGEST_NAME: usize = 253;
const LONGEST_LABEL: usize = 63;

/// Gives each entry its one spelling, and drops repeats. An error says what is wrong with the list.
pub(super) fn normalise(entries: &[String]) -> Result<Vec<String>, String> {
    if entries.len() > MOST {
        return Err(format!("has {} entries, and the limit is {MOST}", entries.len()));
    }
    let mut entries = entries.iter().map(|entry| normalise_one(entry)).collect::<Result<Vec<_>, _>>()?;
    entries.sort();
    entries.dedup();
    Ok(entries)
}

fn normalise_one(entry: &str) -> Result<String, String> {
    if let Ok(address) = entry.parse::<IpAddr>() {
        return Ok(address.to_string());
    }
    match entry.parse::<IpNet>() {
        Ok(block) if block == block.trunc() => Ok(block.to_string()),
        // Rounding down would allow more than its writer may have meant.
        Ok(block) => Err(format!("has {entry:?}; write {} for the block, or {} alone", block.trunc(), block.addr())),
        Err(_) if is_host_name(entry) => Ok(entry.to_ascii_lowercase()),
        Err(_) => Err(format!("takes CIDR blocks, IP addresses and host names, with no port, and not {entry:?}")),
    }
}

fn is_host_name(name: &str) -> bool {
    let is_label = |label: &str| {
        (1..=LONGEST_LABEL).contains(&label.len()) && label.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'-')
    };
    // A resolver reads "10.1" and "0x7f000001" as addresses.
    let ends_in_word =
        name.rsplit('.').next().is_some_and(|last| last.starts_with(|it: char| it.is_ascii_alphabetic()));
    name.len() <= LONGEST_NAME && name.split('.').all(is_label) && ends_in_word
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_addresses_and_names_get_one_spelling() {
        let given = ["DB.Internal", "db.internal", "10.0.0.0/8", "FD00:0::/8", "192.168.1.4"].map(String::from);
        assert_eq!(normalise(&given).unwrap(), ["10.0.0.0/8", "192.168.1.4", "db.internal", "fd00::/8"]);
    }

    #[test]
    fn what_could_be_read_in_two_ways_is_refused() {
        for entry in ["", "10.0.0.1/8", "10.0.0.0/33", "10.1", "0x7f000001", "db:5432", "*.internal", "a..b", "é.x"] {
            assert!(normalise_one(entry).unwrap_err().contains(&format!("{entry:?}")), "{entry}");
        }
    }
}
