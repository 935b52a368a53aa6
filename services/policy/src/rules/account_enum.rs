//! Refuses reading the host's users and groups, which no task in a workspace needs.
//!
//! ```python
//! import pwd
//! import grp
//! ```

use super::{Fault, Rule};

pub const RULE: Rule = Rule::banning("account_enum", &[(ACCOUNTS, READS_ACCOUNTS)]);

const ACCOUNTS: &[&str] = &["grp", "os.getgrouplist", "psutil.users", "pwd", "spwd"];

const READS_ACCOUNTS: Fault = Fault {
    reason: "reads the host's users or groups, which are no part of the workspace",
    next_steps: &[
        "Remove the lookup. If the task needs a person's name, pass it in `variables`.",
        "For the current folder, use os.getcwd(). For a file's owner as a number, use os.stat(path).st_uid.",
    ],
};
