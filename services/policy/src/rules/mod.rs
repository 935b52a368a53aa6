//! The rules, a file each.

mod account_enum;
mod builtins_access;
mod dynamic_code_execution;
mod escape_probe;
mod fs_probe;
mod native_ffi;
mod process_spawn;
mod sandbox_introspection;
pub mod syntax_error;
mod workspace_source_unreadable;

use crate::{
    resolver::Resolver,
    violation::{MOST_VIOLATIONS, Place, Violation},
};

/// All but `syntax_error`, which cannot be turned off.
const RULES: &[Rule] = &[
    dynamic_code_execution::RULE,
    builtins_access::RULE,
    sandbox_introspection::RULE,
    process_spawn::RULE,
    native_ffi::RULE,
    account_enum::RULE,
    escape_probe::RULE,
    fs_probe::RULE,
    workspace_source_unreadable::RULE,
];

struct Rule {
    id: &'static str,
    /// Modules and members that are refused wherever they are imported or used.
    banned: &'static [(&'static [&'static str], Fault)],
    /// Further names that `check` asks the resolver about.
    watched: &'static [&'static str],
    /// Finds what takes more than a name to tell.
    check: fn(&Resolver) -> Vec<Match>,
}

impl Rule {
    const fn banning(id: &'static str, banned: &'static [(&'static [&'static str], Fault)]) -> Self {
        Self { id, banned, watched: &[], check: |_| Vec::new() }
    }
}

/// One way to break a rule.
struct Fault {
    /// Follows the name of what was matched, to make a sentence.
    reason: &'static str,
    next_steps: &'static [&'static str],
}

struct Match {
    name: &'static str,
    place: Place,
    fault: &'static Fault,
}

/// What the resolver must follow for the rules.
pub fn names() -> impl Iterator<Item = &'static str> {
    RULES.iter().flat_map(|rule| rule.banned.iter().flat_map(|(names, _)| *names).chain(rule.watched)).copied()
}

pub fn check(resolver: &Resolver, disabled: &[String]) -> Vec<Violation> {
    let mut violations = Vec::new();
    for rule in RULES.iter().filter(|rule| !disabled.iter().any(|id| id == rule.id)) {
        let mut matches = (rule.check)(resolver);
        for (names, fault) in rule.banned {
            for name in *names {
                matches.extend(resolver.mentions(name).iter().map(|&place| Match { name, place, fault }));
            }
        }
        matches.sort_by_key(|found| found.place);
        // More than are reported, since repeats on one line will count as one.
        violations.extend(matches.into_iter().take(10 * MOST_VIOLATIONS).map(|Match { name, place, fault }| {
            Violation {
                rule: rule.id,
                place,
                reason: format!("`{}` {}", name.trim_start_matches("builtins."), fault.reason),
                next_steps: fault.next_steps,
            }
        }));
    }
    violations
}
