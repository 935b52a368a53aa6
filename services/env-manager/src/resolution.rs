//! Settles the lock that an order is to be installed from.

use std::collections::{BTreeMap, BTreeSet};

use pep508_rs::MarkerEnvironment;

use crate::{
    Error, Fault,
    installer::Installer,
    job::Progress,
    lock::Lock,
    order::{Basis, Order},
    package_rules::refuse_sdk,
    requirement::Requirement,
};

pub async fn settle(
    order: &Order,
    markers: &MarkerEnvironment,
    installer: &Installer<'_>,
    progress: &Progress,
) -> Result<Lock, Error> {
    let wanted: Vec<_> = order.requirements.iter().filter(|requirement| requirement.applies(markers)).collect();
    wanted.iter().try_for_each(|requirement| order.rules.check(requirement.name()))?;
    let mut lock = match &order.basis {
        Basis::Exact(file) => check_exact(file.for_python(markers)?, &wanted)?,
        _ if wanted.is_empty() => Lock::default(),
        Basis::Previous(file) => resolve(&wanted, &file.for_python(markers)?, installer, progress).await?,
        Basis::Nothing => resolve(&wanted, &Lock::default(), installer, progress).await?,
    };
    lock.versions().try_for_each(|(name, _)| order.rules.check(name))?;
    demand_hashes(&mut lock, &wanted)?;
    Ok(lock)
}

fn check_exact(lock: Lock, wanted: &[&Requirement]) -> Result<Lock, Error> {
    for requirement in wanted {
        let name = requirement.name();
        let has_version = lock.version_of(name).is_some_and(|version| requirement.accepts(version));
        let has_hash = requirement.hashes.is_empty() || !requirement.hashes.is_disjoint(&lock.hashes_of(name));
        if !has_version || !has_hash {
            let message = format!("the lock does not meet the requirement {}", requirement.for_resolver());
            return Err(Fault::InvalidLock.because(message));
        }
    }
    Ok(lock)
}

/// uv only prefers the earlier versions, and gives one up for the newest release of something else. So each that it
/// moved is tried again as a constraint, and stays moved only if no solution keeps it.
async fn resolve(
    wanted: &[&Requirement],
    previous: &Lock,
    installer: &Installer<'_>,
    progress: &Progress,
) -> Result<Lock, Error> {
    let lines: BTreeSet<_> = wanted.iter().map(|requirement| requirement.for_resolver()).collect();
    let lines = Vec::from_iter(lines);
    progress.say(format!("Resolving {}", lines.join(", ")));
    let mut lock = installer.resolve(&lines, previous, &[]).await.map_err(explain_missing_sdk)?;
    for (name, version) in previous.versions() {
        let is_ruled_out = wanted.iter().any(|requirement| requirement.name() == name && !requirement.accepts(version));
        if is_ruled_out || lock.version_of(name).is_none_or(|now| now == version) {
            continue;
        }
        let held =
            previous.versions().filter(|&(other, version)| other == name || lock.version_of(other) == Some(version));
        let held: Vec<_> = held.map(|(name, version)| format!("{name}=={version}")).collect();
        match installer.resolve(&lines, previous, &held).await {
            Ok(closer) => lock = closer,
            // The second is an old release that does not build.
            Err(Error::Refused(Fault::Unresolvable, _) | Error::Program { .. }) => {}
            Err(other) => return Err(other),
        }
    }
    Ok(lock)
}

/// Where the index lacks the SDK, "not found" would send the reader looking for one that has it.
fn explain_missing_sdk(error: Error) -> Error {
    match &error {
        Error::Refused(Fault::Unresolvable, reason) => {
            reason.split_whitespace().find_map(|word| refuse_sdk(word).err()).unwrap_or(error)
        }
        _ => error,
    }
}

/// A requirement's own hashes replace those that the index gave, and the install then enforces them.
fn demand_hashes(lock: &mut Lock, wanted: &[&Requirement]) -> Result<(), Error> {
    let mut demanded = BTreeMap::new();
    for requirement in wanted.iter().filter(|requirement| !requirement.hashes.is_empty()) {
        let hashes = demanded.entry(requirement.name()).or_insert_with(|| requirement.hashes.clone());
        hashes.retain(|hash| requirement.hashes.contains(hash));
        if hashes.is_empty() {
            let message = format!("{} is required twice, with no hash in common", requirement.name());
            return Err(Fault::InvalidRequirement.because(message));
        }
    }
    demanded.into_iter().for_each(|(name, hashes)| lock.set_hashes(name, hashes));
    Ok(())
}
