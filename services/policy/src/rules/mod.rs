//! The rules, a file each.

pub mod syntax_error;

use crate::{resolver::Resolver, violation::Violation};

type Rule = fn(&Resolver) -> Vec<Violation>;

const RULES: &[Rule] = &[syntax_error::check];

pub fn check(resolver: &Resolver) -> Vec<Violation> {
    RULES.iter().flat_map(|rule| rule(resolver)).collect()
}
