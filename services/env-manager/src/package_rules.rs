//! Which packages a build may hold.

use pep508_rs::PackageName;
use wildmatch::WildMatch;

use crate::{Error, Fault};

#[derive(Clone, Debug, Default)]
pub struct PackageRules {
    allowed: Vec<WildMatch>,
    denied: Vec<WildMatch>,
}

impl PackageRules {
    pub fn parse(allowed: &[String], denied: &[String]) -> Result<Self, Error> {
        let parse = |patterns: &[String]| patterns.iter().map(|it| parse_pattern(it)).collect::<Result<_, _>>();
        Ok(Self { allowed: parse(allowed)?, denied: parse(denied)? })
    }

    pub fn check(&self, name: &PackageName) -> Result<(), Error> {
        self.check_not_denied(name)?;
        if self.allowed.is_empty() || self.allowed.iter().any(|pattern| pattern.matches(name.as_ref())) {
            return Ok(());
        }
        let message = format!("{name} is not on the list of allowed packages, which applies to dependencies too");
        Err(Fault::PackageNotAllowed.because(message))
    }

    pub fn check_not_denied(&self, name: &PackageName) -> Result<(), Error> {
        refuse_sdk(name.as_ref())?;
        self.denied.iter().find(|pattern| pattern.matches(name.as_ref())).map_or(Ok(()), |pattern| {
            let message = format!("{name} is denied by the pattern \"{pattern}\", which applies to dependencies too");
            Err(Fault::PackageNotAllowed.because(message))
        })
    }
}

pub fn refuse_sdk(name: &str) -> Result<(), Error> {
    if !name.replace(['-', '_', '.'], "").eq_ignore_ascii_case("genesissdk") {
        return Ok(());
    }
    Err(Fault::PackageNotAllowed.because(
        "genesis-sdk cannot be installed, directly or as a dependency. The genesis_sdk module comes with Coilpen's \
         runtime and not from an index: the public package with that name is someone else's, and would not make `from \
         genesis_sdk import Genesis` work. If that import fails, the deployment is at fault, so tell its operator",
    ))
}

/// Normalised as names are. A pattern that could match no name is refused, since on a deny list it would go unnoticed.
fn parse_pattern(pattern: &str) -> Result<WildMatch, Error> {
    let mut letters: Vec<_> = pattern.trim().to_ascii_lowercase().replace(['_', '.'], "-").chars().collect();
    letters.dedup_by(|later, earlier| *later == '-' && *earlier == '-');
    if letters.is_empty() || !letters.iter().all(|&letter| letter.is_ascii_alphanumeric() || "-*".contains(letter)) {
        let message =
            format!("\"{pattern:.100}\" is not a pattern of packages; write a name, with * for any part of it");
        return Err(Fault::InvalidRequirement.because(message));
    }
    Ok(WildMatch::new(&String::from_iter(letters)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_are_normalised_and_a_denial_wins() {
        let rules = PackageRules::parse(&["Acme_*".into(), "six".into()], &["*..Internal".into()]).unwrap();
        let allows = |name: &str| rules.check(&name.parse().unwrap()).is_ok();
        assert_eq!(["acme.tools", "SIX"].map(allows), [true; 2]);
        assert_eq!(["acme", "sixty", "acme_internal"].map(allows), [false; 3]);
        assert!(PackageRules::parse(&[], &["six>=1".into()]).is_err());
    }
}
