//! Refuses the table of built-in names, which hands out `eval` and `exec` by a computed name and changes them for
//! every library.
//!
//! ```python
//! import builtins
//! __builtins__.__dict__
//! ```

use super::{Fault, Match, Rule};
use crate::resolver::Resolver;

pub const RULE: Rule = Rule { check, ..Rule::banning("builtins_access", &[(&["builtins"], REACHES_BUILTINS)]) };

const REACHES_BUILTINS: Fault = Fault {
    reason: "gives access to the table of built-in names, through which any of them can be fetched or replaced",
    next_steps: &[
        "Use a built-in by its plain name, as in len(rows). If a variable hides it, rename the variable.",
        "To choose one by name, make your own dict, as in {\"min\": min, \"max\": max}[name].",
    ],
};

fn check(resolver: &Resolver) -> Vec<Match> {
    let found = resolver.attributes().iter().filter(|attribute| attribute.name == "__builtins__");
    found.map(|attribute| Match { name: "__builtins__", place: attribute.place, fault: &REACHES_BUILTINS }).collect()
}
