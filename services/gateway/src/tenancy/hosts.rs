//! A policy's lists of hosts.

use coilpen_egress::Pattern;
use coilpen_proto::v1::HostList;

use crate::error::{CallError, Field};

/// The lists travel with each of the tenant's executions.
pub(super) const MOST: usize = 256;
pub(super) const MOST_PRIVATE: usize = 32;

/// Gives each entry its one spelling, and drops repeats.
pub(super) fn normalise(field: &'static str, entries: &[String], most: usize) -> Result<Vec<String>, CallError> {
    if entries.len() > most {
        return Err(Field::Policy(field).invalid(format!("has {} entries, and the limit is {most}", entries.len())));
    }
    let entries = entries.iter().map(|entry| entry.parse().map(|pattern: Pattern| pattern.to_string()));
    let entries = entries.collect::<Result<_, _>>();
    entries.map(sorted).map_err(|problem| Field::Policy(field).invalid(format!("has a bad entry: {problem}")))
}

pub(super) fn sorted(mut entries: Vec<String>) -> Vec<String> {
    entries.sort();
    entries.dedup();
    entries
}

/// An entry outside the grant would allow nothing, though its writer believes that it does.
pub(super) fn check_within(own: &HostList, granted: &HostList) -> Result<(), CallError> {
    let inside = within(own, granted);
    own.patterns.iter().find(|entry| !inside.contains(entry)).map_or(Ok(()), |entry| {
        Err(CallError::NotGranted(format!("allowed_hosts cannot have {entry}: no granted pattern includes it")))
    })
}

pub(super) fn allowed_by_both(one: Option<&HostList>, other: Option<&HostList>) -> Option<HostList> {
    let Some((one, other)) = one.zip(other) else { return one.or(other).cloned() };
    Some(HostList { patterns: sorted([within(one, other), within(other, one)].concat()) })
}

/// The entries of `list` that one of `bounds` includes.
fn within(list: &HostList, bounds: &HostList) -> Vec<String> {
    let bounds: Vec<Pattern> = bounds.patterns.iter().filter_map(|entry| entry.parse().ok()).collect();
    let is_inside = |entry: &&String| entry.parse().is_ok_and(|it| bounds.iter().any(|bound| bound.includes(&it)));
    list.patterns.iter().filter(is_inside).cloned().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn list(text: &str) -> HostList {
        HostList { patterns: text.split_whitespace().map(String::from).collect() }
    }

    #[test]
    fn blocks_addresses_and_names_get_one_spelling() {
        let given = list("DB.Internal db.internal. 10.0.0.0/8 FD00:0::/8 192.168.1.4/32 *.Bücher.example");
        let expected = list("*.xn--bcher-kva.example 10.0.0.0/8 192.168.1.4 db.internal fd00::/8");
        assert_eq!(normalise("hosts", &given.patterns, MOST).unwrap(), expected.patterns);
    }

    #[test]
    fn of_two_patterns_that_nest_the_narrower_is_allowed_by_both() {
        let (one, other) = (list("*.a.test b.test 10.0.0.0/8 c.test"), list("*.x.a.test a.test *.test 10.1.0.0/16"));
        let both = allowed_by_both(Some(&one), Some(&other)).unwrap();
        assert_eq!(both, list("*.a.test *.x.a.test 10.1.0.0/16 b.test c.test"));
    }
}
