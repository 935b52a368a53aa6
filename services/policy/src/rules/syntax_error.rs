//! Refuses what is not Python, since no other rule can vouch for code that it cannot read.
//!
//! ```python
//! if total      # no colon
//! len(x) = 3    # nothing to assign to
//! ```

use rustpython_parser::ast::{Expr, Ranged};

use crate::{
    name,
    parse::{Cause, Failure},
    resolver::Resolver,
    violation::{Place, Violation},
};

const RULE: &str = "syntax_error";
const MOST_LIBRARIES_REPORTED: usize = 20;

const FIX_THE_LINE: &[&str] = &[
    "Correct the syntax and send the code again.",
    "If the line looks right, check the lines before it for an unclosed bracket or quote.",
];

/// The parser lets any expression stand where CPython's grammar wants a target.
pub fn check(resolver: &Resolver) -> Vec<Violation> {
    let is_valid = |target: &Expr| matches!(target, Expr::Name(_) | Expr::Attribute(_) | Expr::Subscript(_));
    let first_invalid = resolver.targets().iter().find(|target| !is_valid(target));
    Vec::from_iter(first_invalid.map(|target| Violation {
        rule: RULE,
        place: Place::Code(target.start().into()),
        reason: "Only a name, an attribute or a subscript can be assigned to or deleted".to_owned(),
        next_steps: &["Put a variable's name on the left of `=`, or write `==` to compare."],
    }))
}

pub fn unparsed(Failure { offset, cause }: Failure) -> Violation {
    let (reason, next_steps): (_, &[_]) = match cause {
        Cause::Syntax(reason) => (reason, FIX_THE_LINE),
        Cause::Nul => (
            "The code contains a NUL character".to_owned(),
            &["Remove it, or write it as \\x00 inside a string.", "If the code came from a UTF-16 file, use UTF-8."],
        ),
        Cause::ByteOrderMark => (
            "The code starts with a byte order mark (U+FEFF), which is part of a file's encoding".to_owned(),
            &["Remove the first character, or decode the file as utf-8-sig."],
        ),
        Cause::Limit(limit) => (
            format!("The code has {limit}, which is the limit for a scan"),
            &["Split it into smaller statements, or use a loop.", "Pass large data in `variables` or in a file."],
        ),
        Cause::Unscannable(detail) => (
            format!("The code may be valid Python, but it could not be scanned: {detail}"),
            &["Write this line in a plainer way, and report it as a bug in Coilpen."],
        ),
    };
    Violation { rule: RULE, place: Place::Code(offset), reason, next_steps }
}

pub fn check_libraries(libraries: &[String]) -> Vec<Violation> {
    let invalid =
        (0..libraries.len()).filter(|&index| !name::is_dotted(&libraries[index])).take(MOST_LIBRARIES_REPORTED);
    let violation = |index| Violation {
        rule: RULE,
        place: Place::Library(index),
        reason: "An entry of `libraries` is not a module's dotted name".to_owned(),
        next_steps: &["Give the name that follows `import`, with no version or alias: sklearn, not scikit-learn."],
    };
    invalid.map(violation).collect()
}
