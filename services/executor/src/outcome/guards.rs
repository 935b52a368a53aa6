//! What the runtime guards refused, in the form that callers see.

use coilpen_proto::v1::{SafetyGuidance, Warning};

use crate::report::{Ending, Summary, Violation};

/// The runtime keeps within both. They hold a forged report to the size that `Finished` promises.
const MOST_VIOLATIONS: usize = 16;
const TEXT_BYTES: usize = 1024;

pub(super) fn bounded(text: &str) -> String {
    text[..text.floor_char_boundary(TEXT_BYTES)].to_owned()
}

fn guidance(violation: &Violation) -> SafetyGuidance {
    SafetyGuidance {
        blocked_rule: violation.rule.id().into(),
        matched_code: bounded(&violation.text),
        matched_line: violation.line.try_into().unwrap_or_default(),
        next_steps: vec![bounded(&violation.advice)],
        reason: bounded(&violation.reason),
        ..SafetyGuidance::default()
    }
}

pub(super) fn violations(summary: &Summary) -> Vec<SafetyGuidance> {
    summary.violations.iter().take(MOST_VIOLATIONS).map(guidance).collect()
}

/// The violation that ended the run.
pub(super) fn fatal(summary: &Summary) -> Option<SafetyGuidance> {
    summary.violations.first().filter(|_| summary.died_of_guard && summary.ending == Ending::Raised).map(guidance)
}

/// `os.walk`, `glob` and a broad `except` all swallow a refusal, and leave a result that is quietly incomplete.
pub(super) fn warning(summary: &Summary) -> Option<Warning> {
    let first = summary.violations.first().filter(|_| fatal(summary).is_none())?;
    let message = format!("The code went on after a call was refused: {}.", bounded(&first.reason));
    Some(Warning { code: "call_refused".into(), message })
}
