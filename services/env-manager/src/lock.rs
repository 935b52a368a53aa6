//! Pinned versions with the hashes of their files.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

use pep508_rs::{MarkerEnvironment, PackageName, pep440_rs::Version};
use serde::{Deserialize, Serialize};

use crate::{Error, Fault, requirement::Requirement};

pub const MOST_PACKAGES: usize = 2000;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Package {
    pub name: String,
    pub version: String,
}

/// The lines of a lock, each a pinned and hashed requirement. With markers, it may serve several interpreters.
#[derive(Debug)]
pub struct LockFile(Vec<Requirement>);

impl LockFile {
    pub fn parse(text: &str) -> Result<Self, Error> {
        let mut pins = Vec::new();
        for (number, line) in logical_lines(text) {
            let refuse = |problem| Fault::InvalidLock.because(format!("line {number} of the lock: {problem}"));
            let pin = Requirement::parse(&line).map_err(refuse)?;
            // A requirement that has hashes is pinned.
            if pin.hashes.is_empty() {
                return Err(refuse(format!("{} needs an exact version and at least one --hash=", pin.name())));
            }
            if pins.len() == MOST_PACKAGES {
                return Err(refuse(format!("a lock may have {MOST_PACKAGES} packages at most")));
            }
            pins.push(pin);
        }
        Ok(Self(pins))
    }

    pub fn for_python(&self, markers: &MarkerEnvironment) -> Result<Lock, Error> {
        let mut lock = Lock::default();
        for line in self.0.iter().filter(|line| line.applies(markers)) {
            let Some(version) = line.pinned_version() else { continue };
            let pin =
                lock.0.entry(line.name().clone()).or_insert(Pin { version: version.clone(), hashes: BTreeSet::new() });
            if pin.version != *version {
                let message = format!("the lock has {} at both {} and {version}", line.name(), pin.version);
                return Err(Fault::InvalidLock.because(message));
            }
            pin.hashes.extend(line.hashes.iter().cloned());
        }
        Ok(lock)
    }
}

/// Joins continued lines and drops comments. Each comes with the number of its first line.
fn logical_lines(text: &str) -> Vec<(usize, String)> {
    let (mut lines, mut is_continued) = (Vec::<(usize, String)>::new(), false);
    for (index, line) in text.trim_start_matches('\u{feff}').lines().enumerate() {
        let starts_comment = |&at: &usize| at == 0 || line[..at].ends_with(char::is_whitespace);
        let line =
            line[..line.match_indices('#').map(|(at, _)| at).find(starts_comment).unwrap_or(line.len())].trim_end();
        let part = line.strip_suffix('\\').unwrap_or(line);
        match lines.last_mut().filter(|_| is_continued) {
            Some((_, joined)) => joined.push_str(part),
            None if line.is_empty() => {}
            None => lines.push((index + 1, part.to_owned())),
        }
        is_continued = line.ends_with('\\');
    }
    lines
}

#[derive(Clone, Debug)]
struct Pin {
    version: Version,
    hashes: BTreeSet<String>,
}

/// What one interpreter gets. It prints as a requirements file that depends on the pins alone: not on uv's version,
/// and with none of the index URLs that an operator's settings can make uv add.
#[derive(Clone, Debug, Default)]
pub struct Lock(BTreeMap<PackageName, Pin>);

impl Lock {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn versions(&self) -> impl Iterator<Item = (&PackageName, &Version)> {
        self.0.iter().map(|(name, pin)| (name, &pin.version))
    }

    pub fn version_of(&self, name: &PackageName) -> Option<&Version> {
        self.0.get(name).map(|pin| &pin.version)
    }

    pub fn packages(&self) -> Vec<Package> {
        self.versions()
            .map(|(name, version)| Package { name: name.to_string(), version: version.to_string() })
            .collect()
    }

    /// Allows only these hashes for a package.
    pub fn set_hashes(&mut self, name: &PackageName, hashes: BTreeSet<String>) {
        if let Some(pin) = self.0.get_mut(name) {
            pin.hashes = hashes;
        }
    }

    pub fn hashes_of(&self, name: &PackageName) -> BTreeSet<String> {
        self.0.get(name).map(|pin| pin.hashes.clone()).unwrap_or_default()
    }
}

impl fmt::Display for Lock {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (name, Pin { version, hashes }) in &self.0 {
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
    fn a_refused_line_is_named_by_its_number() {
        let hash = format!("--hash=sha256:{}", "1".repeat(64));
        for line in ["a==1", &format!("a==1.* {hash}"), &format!("a @ file:///a.whl {hash}"), "--index-url x", "-r x"] {
            let text = format!("\u{feff}# header\r\n\r\nb==2 \\\r\n  {hash}  # via a\r\n{line}\r\n");
            let error = LockFile::parse(&text).unwrap_err();
            assert!(matches!(&error, Error::Refused(Fault::InvalidLock, it) if it.starts_with("line 5 ")), "{error}");
        }
    }
}
