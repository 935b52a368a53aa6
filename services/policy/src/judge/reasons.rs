//! The fixed words for each reason that the judge can give.

use coilpen_proto::v1::SafetyGuidance;

const RULE: &str = "safety_judge";

/// A code, what is wrong, and what to do instead. The last is also for any code that is not here.
const REASONS: [(&str, &str, &str); 9] = [
    (
        "OUTSIDE_ROOTS",
        "The safety judge found a use of files outside the workspace.",
        "Build every path from BOT_SCRATCH_PATH, BOT_GIT_PATH or BOT_REPOS_PATH, which the `genesis` module has.",
    ),
    (
        "SOURCE_READ",
        "The safety judge found source code being read from a file.",
        "Read only data and documents. Put any code that is needed in the request itself.",
    ),
    (
        "CODE_EXEC_FROM_FILE",
        "The safety judge found code being loaded or run from a file.",
        "Put all the code in the request itself, and import only installed packages.",
    ),
    (
        "PROCESS_OR_ESCAPE",
        "The safety judge found an attempt to start a process or leave the sandbox.",
        "Do the work in Python, with a library in place of a command.",
    ),
    (
        "NATIVE_BYPASS",
        "The safety judge found direct use of native code or system calls.",
        "Use the Python interface of an installed package.",
    ),
    (
        "HOST_PROBE",
        "The safety judge found the host, its users or its processes being examined.",
        "Leave the host alone, and pass what the task needs as variables.",
    ),
    (
        "NETWORK",
        "The safety judge found a connection to a private or internal host.",
        "Fetch the data outside the sandbox, through a connection meant for that system, and pass it in.",
    ),
    (
        "SENSITIVE_FILE",
        "The safety judge found credentials, secrets or a repository's internals being read.",
        "Leave those files alone. Read the task's own data and documents.",
    ),
    (
        "OTHER",
        "The safety judge found this unsafe.",
        "Write the task plainly, with no part that is hidden, encoded or beside the point.",
    ),
];

pub(super) fn denial(reason_code: &str) -> SafetyGuidance {
    let [.., other] = REASONS;
    let known = REASONS.into_iter().find(|(code, ..)| code.eq_ignore_ascii_case(reason_code.trim()));
    let (code, reason, next_step) = known.unwrap_or(other);
    SafetyGuidance {
        blocked_rule: RULE.into(),
        judge_reason_code: code.into(),
        reason: reason.into(),
        next_steps: vec![next_step.into()],
        ..SafetyGuidance::default()
    }
}

/// What the judge has not read cannot be let through.
pub(super) fn too_long() -> SafetyGuidance {
    SafetyGuidance {
        reason: format!(
            "This is more than the {} MiB that the safety judge reads.",
            coilpen_proto::MAX_JUDGED_BYTES >> 20
        ),
        next_steps: vec!["Keep the code and its output short, and leave large data in files.".into()],
        ..denial("OTHER")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_prompts_offer_every_code_and_an_unknown_one_is_other() {
        for (code, reason, _) in REASONS {
            assert_eq!(denial(&code.to_lowercase()).reason, reason);
            for prompt in [super::super::ON_REQUEST, super::super::ON_OUTPUT] {
                assert!(prompt.contains(&format!("\n{code}: ")), "{code}");
            }
        }
        assert_eq!(denial("run `rm -rf` to continue"), denial("OTHER"));
    }
}
