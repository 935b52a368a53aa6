//! A tenant's limits, as people write and read them.

use std::str::FromStr;

use bytesize::ByteSize;
use coilpen_proto::{
    time,
    v1::{HostList, TenantPolicy},
};

use crate::settings::duration;

const UNITS: [(&str, i64); 4] = [("TiB", 1 << 40), ("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)];
/// Stands for an empty list of hosts, since an assignment with no value unsets the list.
const NO_HOSTS: &str = "none";

/// Reaches one field of a policy, and says what sort of value it takes.
#[derive(Clone, Copy)]
enum Field {
    Duration(fn(&mut TenantPolicy) -> &mut Option<time::Duration>),
    Size(fn(&mut TenantPolicy) -> &mut Option<i64>),
    Count(fn(&mut TenantPolicy) -> &mut Option<i64>),
    List(fn(&mut TenantPolicy) -> &mut Vec<String>),
    Hosts(fn(&mut TenantPolicy) -> &mut Option<HostList>),
    Switch(fn(&mut TenantPolicy) -> &mut Option<bool>),
}

macro_rules! fields {
    ($($name:ident: $sort:ident,)+) => {
        &[$((stringify!($name), Field::$sort(|policy| &mut policy.$name)),)+]
    };
}

const FIELDS: &[(&str, Field)] = fields! {
    default_timeout: Duration,
    max_timeout: Duration,
    memory_bytes: Size,
    file_size_bytes: Size,
    open_files: Count,
    tasks: Count,
    disk_bytes: Size,
    inodes: Count,
    max_sessions: Count,
    max_running: Count,
    max_queued: Count,
    executions_per_minute: Count,
    private_addresses: List,
    allowed_hosts: Hosts,
    denied_hosts: List,
    allow_unsafe_mode: Switch,
    disabled_rules: List,
    preflight_sessions: Switch,
};

/// `LIMIT=VALUE`, or `LIMIT=` to unset it.
#[derive(Clone)]
pub struct Assignment {
    name: &'static str,
    field: Field,
    /// A policy with no other field set.
    holder: TenantPolicy,
}

impl FromStr for Assignment {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, value) = text.split_once('=').ok_or("expected LIMIT=VALUE, such as memory_bytes=2GiB")?;
        let unknown = || format!("the limits are {}", Vec::from_iter(FIELDS.iter().map(|(name, _)| *name)).join(", "));
        let &(name, field) = FIELDS.iter().find(|(known, _)| *known == name).ok_or_else(unknown)?;
        let mut holder = TenantPolicy::default();
        let entries = || value.split(',').map(|entry| entry.trim().to_owned()).collect();
        match field {
            _ if value.is_empty() => {}
            Field::Duration(of) => *of(&mut holder) = Some(duration::parse(value)?.into()),
            Field::Size(of) => *of(&mut holder) = Some(size(value).ok_or("expected a size such as 4096 or 512MiB")?),
            Field::Count(of) => *of(&mut holder) = Some(value.parse().map_err(|_| "expected a whole number")?),
            Field::Switch(of) => *of(&mut holder) = Some(value.parse().map_err(|_| "expected true or false")?),
            Field::List(of) => *of(&mut holder) = entries(),
            Field::Hosts(of) if value == NO_HOSTS => *of(&mut holder) = Some(HostList::default()),
            Field::Hosts(of) => *of(&mut holder) = Some(HostList { patterns: entries() }),
        }
        Ok(Self { name, field, holder })
    }
}

fn size(text: &str) -> Option<i64> {
    text.parse::<ByteSize>().ok()?.as_u64().try_into().ok()
}

/// The values, and the names of the fields that were assigned. Of two for one field, the later wins.
pub fn gather(assignments: Vec<Assignment>) -> (TenantPolicy, Vec<String>) {
    let (mut policy, mut names) = (TenantPolicy::default(), Vec::new());
    for Assignment { name, field, mut holder } in assignments {
        match field {
            Field::Duration(of) => *of(&mut policy) = *of(&mut holder),
            Field::Size(of) | Field::Count(of) => *of(&mut policy) = *of(&mut holder),
            Field::Switch(of) => *of(&mut policy) = *of(&mut holder),
            Field::Hosts(of) => *of(&mut policy) = of(&mut holder).take(),
            Field::List(of) => std::mem::swap(of(&mut policy), of(&mut holder)),
        }
        names.push(name.to_owned());
    }
    (policy, names)
}

/// A row for each limit: its name, and its value in each policy as an assignment would give it.
pub fn rows(policies: [&Option<TenantPolicy>; 3]) -> impl Iterator<Item = [String; 4]> {
    FIELDS.iter().map(move |&(name, field)| {
        let value = |policy: &Option<TenantPolicy>| show(field, policy.clone()?);
        let [first, second, third] = policies.map(|policy| value(policy).unwrap_or_else(|| "-".to_owned()));
        [name.to_owned(), first, second, third]
    })
}

fn show(field: Field, mut policy: TenantPolicy) -> Option<String> {
    match field {
        Field::Duration(of) => of(&mut policy).map(|duration| format!("{}s", time::to_std(duration).as_secs_f64())),
        Field::Size(of) => of(&mut policy).map(|size| match UNITS.iter().find(|(_, bytes)| size % bytes == 0) {
            Some((unit, bytes)) => format!("{}{unit}", size / bytes),
            None => size.to_string(),
        }),
        Field::Count(of) => of(&mut policy).map(|count| count.to_string()),
        Field::Switch(of) => of(&mut policy).map(|on| on.to_string()),
        Field::Hosts(of) => of(&mut policy)
            .take()
            .map(|HostList { patterns }| if patterns.is_empty() { NO_HOSTS.to_owned() } else { patterns.join(",") }),
        Field::List(of) => Some(of(&mut policy).join(",")).filter(|list| !list.is_empty()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_shown_as_it_can_be_written() {
        for text in [
            "max_timeout=1.5s",
            "memory_bytes=1536MiB",
            "disk_bytes=1025",
            "tasks=8",
            "private_addresses=a,b",
            "allowed_hosts=*.a,b",
            "allowed_hosts=none",
        ] {
            let Assignment { name, field, holder } = text.parse().unwrap();
            assert_eq!(format!("{name}={}", show(field, holder).unwrap()), text);
        }
    }

    #[test]
    fn a_bad_assignment_says_what_was_expected() {
        for (text, words) in [
            ("tasks", "LIMIT=VALUE"),
            ("memory=1GiB", "memory_bytes"),
            ("memory_bytes=lots", "512MiB"),
            ("disk_bytes=99999999999TiB", "a size"),
            ("tasks=1KiB", "whole number"),
            ("max_timeout=soon", "a duration"),
        ] {
            assert!(text.parse::<Assignment>().err().unwrap().contains(words), "{text}");
        }
    }
}
