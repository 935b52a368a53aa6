//! Refuses listing a folder that is not proved to be in the workspace, and any use of a literal path outside it. Other
//! uses of a computed path are left to run time.
//!
//! ```python
//! os.listdir(folder)    # nothing shows where `folder` is
//! open("/etc/hosts")
//! open(os.path.join(BOT_SCRATCH_PATH, "/data.csv"))    # the slash discards the root
//! ```

use super::{Fault, Match, Rule};
use crate::resolver::{Access, Reach, Resolver, Root};

pub const RULE: Rule = Rule { check, ..Rule::banning("fs_probe", &[]) };

const SPELL_THE_ROOT: &str = "Start from a root: `from genesis import BOT_SCRATCH_PATH` (or BOT_REPOS_PATH, or \
    BOT_GIT_PATH), then os.path.join(BOT_SCRATCH_PATH, name) or Path(BOT_SCRATCH_PATH) / name.";

const UNPROVED: Fault = Fault {
    reason: "lists a folder that cannot be traced to a workspace root",
    next_steps: &[
        SPELL_THE_ROOT,
        "A parameter, an attribute, a function's result or an entry of `variables` cannot be traced. Let it hold only \
         the part below the root, and join it to the root where the folder is listed.",
    ],
};

const OUTSIDE: Fault = Fault {
    reason: "is given a path outside the workspace roots",
    next_steps: &[
        "Use a relative path such as \"out.csv\", which is in scratch. In place of /tmp, use that or tempfile.",
        SPELL_THE_ROOT,
        "Do not climb out of a root with `..`, or start a later part of a join with `/`, which discards the root.",
    ],
};

fn check(resolver: &Resolver) -> Vec<Match> {
    let matches = resolver.file_uses().iter().filter_map(|file| {
        let fault = match (file.reach, file.access) {
            (Reach::Outside, _) | (Reach::Inside(Root::SharedData), Access::Other) => &OUTSIDE,
            (Reach::Unproved, Access::List) => &UNPROVED,
            _ => return None,
        };
        Some(Match { name: file.callee, place: file.place, fault })
    });
    matches.collect()
}
