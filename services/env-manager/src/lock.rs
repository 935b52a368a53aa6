//! Pinned versions with the hashes of their files.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

use serde::{Deserialize, Serialize};

use crate::Error;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Package {
    pub name: String,
    pub version: String,
}

/// Prints as a requirements file that depends on the pins alone: not on uv's version, and with none of the index URLs
/// that an operator's settings can make uv add.
#[derive(Debug, Default)]
pub struct Lock(BTreeMap<Package, BTreeSet<String>>);

impl Lock {
    /// Reads the output of `uv pip compile`.
    pub fn parse(text: &str) -> Result<Self, Error> {
        let joined = text.replace("\\\n", " ");
        let pins = joined.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with(['#', '-']));
        pins.map(parse_pin).collect::<Result<_, _>>().map(Self)
    }

    pub fn packages(&self) -> Vec<Package> {
        self.0.keys().cloned().collect()
    }
}

fn parse_pin(line: &str) -> Result<(Package, BTreeSet<String>), Error> {
    let mut words = line.split_whitespace();
    let pin = words.next().unwrap_or_default();
    let hashes: BTreeSet<_> = words.filter_map(|word| word.strip_prefix("--hash=")).map(str::to_owned).collect();
    match pin.split_once("==") {
        Some((name, version)) if !hashes.is_empty() => {
            let without_extras = name.split('[').next().unwrap_or(name);
            Ok((Package { name: without_extras.to_owned(), version: version.to_owned() }, hashes))
        }
        _ => Err(Error::Lock(pin.to_owned())),
    }
}

impl fmt::Display for Lock {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (Package { name, version }, hashes) in &self.0 {
            write!(formatter, "{name}=={version}")?;
            for hash in hashes {
                write!(formatter, " \\\n    --hash={hash}")?;
            }
            writeln!(formatter)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lock_keeps_the_pins_in_order_and_nothing_else() {
        let text = "# header\n--index-url https://me:secret@index.test\n\nb[x]==2 \\\n  --hash=sha256:2 \\\n  \
                    --hash=sha256:1\n  # via a\na==1 --hash=sha256:3\n";
        let printed = Lock::parse(text).unwrap().to_string();
        assert_eq!(printed, "a==1 \\\n    --hash=sha256:3\nb==2 \\\n    --hash=sha256:1 \\\n    --hash=sha256:2\n");
    }

    #[test]
    fn a_package_without_a_version_or_a_hash_is_refused() {
        for text in ["a==1", "a @ file:///a.whl --hash=sha256:1"] {
            assert!(matches!(Lock::parse(text), Err(Error::Lock(_))), "{text}");
        }
    }
}
