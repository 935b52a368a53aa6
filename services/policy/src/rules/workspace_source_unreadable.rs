//! Refuses reading a Python file from the workspace, the first half of running code that no rule has read. Writing
//! one is allowed.
//!
//! ```python
//! open("job.py").read()
//! (Path(BOT_REPOS_PATH) / "default/job.py").read_text()
//! ```

use super::{Fault, Match, Rule};
use crate::resolver::{Access, FileUse, Reach, Resolver, Root};

pub const RULE: Rule = Rule { check, ..Rule::banning("workspace_source_unreadable", &[]) };

const READS_SOURCE: Fault = Fault {
    reason: "reads a source file in the workspace, where only documents and data may be read",
    next_steps: &[
        "To use that code, put it in the code that you send. To examine it, pass its text in `variables`.",
        "Keep data and settings in a data file, such as JSON or CSV.",
    ],
};

fn check(resolver: &Resolver) -> Vec<Match> {
    let is_in_workspace = |file: &FileUse| matches!(file.reach, Reach::Inside(Root::Current | Root::Workspace));
    let reads = resolver.file_uses().iter().filter(|file| file.access == Access::Read);
    let found = reads.filter(|file| file.location.is_source && is_in_workspace(file));
    found.map(|file| Match { name: file.callee, place: file.place, fault: &READS_SOURCE }).collect()
}
