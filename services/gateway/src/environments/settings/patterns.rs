//! Lists of patterns for packages' names, in which `*` matches any run of characters.

use crate::{
    environments::requirements::normalise,
    error::{CallError, Field},
    fields::check_length,
};

const MAX_PATTERNS: usize = 1000;

/// Normalises and sorts a list.
pub(super) fn parse(field: &'static str, patterns: &[String]) -> Result<Vec<String>, CallError> {
    let field = Field::PackageSetting(field);
    if patterns.len() > MAX_PATTERNS {
        return Err(field.invalid(format!("has {} entries, and the limit is {MAX_PATTERNS}", patterns.len())));
    }
    let parse_one = |text: &String| {
        check_length(field, text)?;
        let pattern = normalise(text.trim());
        if pattern.is_empty() || !pattern.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-*".contains(&byte)) {
            return Err(field.invalid(format!("takes names such as \"pandas\" or \"acme-*\", not {text:?}")));
        }
        Ok(pattern)
    };
    let mut patterns = patterns.iter().map(parse_one).collect::<Result<Vec<_>, _>>()?;
    patterns.sort();
    patterns.dedup();
    Ok(patterns)
}

/// Whether every name that `narrow` matches is matched by `wide`. A star in `narrow` is met only by one in `wide`.
fn covers(wide: &str, narrow: &str) -> bool {
    let Some((head, rest)) = wide.split_once('*') else { return wide == narrow };
    let (middle, tail) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = narrow.strip_prefix(head).and_then(|rest| rest.strip_suffix(tail));
    between.and_then(|text| middle.split('*').try_fold(text, |text, part| Some(text.split_once(part)?.1))).is_some()
}

/// Whether an allow list lets in all that a pattern matches. An empty list lets in everything.
pub(super) fn allows(list: &[String], pattern: &str) -> bool {
    list.is_empty() || list.iter().any(|wide| covers(wide, pattern))
}

/// An allow list that lets in nothing that either of these keeps out. `None` if that leaves nothing.
pub(super) fn intersect(one: &[String], other: &[String]) -> Option<Vec<String>> {
    let from_one = one.iter().filter(|pattern| allows(other, pattern));
    let mut both: Vec<_> = from_one.chain(other.iter().filter(|pattern| allows(one, pattern))).cloned().collect();
    both.sort();
    both.dedup();
    (!both.is_empty() || (one.is_empty() && other.is_empty())).then_some(both)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_covers_only_what_is_as_narrow_or_narrower() {
        for (wide, narrow) in [("a", "a"), ("*", "a*"), ("a-*", "a-b-*"), ("a*b*c", "a-b*-c"), ("a*", "a")] {
            assert!(covers(wide, narrow), "{wide} {narrow}");
        }
        for (wide, narrow) in [("a", "a*"), ("a-*", "a*"), ("a*a", "a"), ("a*b*c", "a*c"), ("*a", "*")] {
            assert!(!covers(wide, narrow), "{wide} {narrow}");
        }
    }
}
