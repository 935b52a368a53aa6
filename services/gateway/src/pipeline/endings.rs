//! The outcomes that a gateway writes itself, because no sandbox could report one.

use coilpen_proto::{
    internal::Finished,
    time,
    v1::{Cause, Error, Failure, Outcome, SafetyGuidance, Stage, Status},
};
use coilpen_store::{Decision, Guard, Verdict};
use prost::Message;

use super::now;
use crate::{
    present::bounds::{NAME_BYTES, SENTENCE_BYTES, VIOLATIONS_BYTES, cut, leading},
    stored::Reasons,
};

const SEND_AGAIN: &str = "None of the code ran. Send it again, with a new request_id.";
const CHECK_EFFECTS: &str = "Check what the code may have changed before you run it again.";

pub(super) fn ending(status: Status, r#type: &str, message: String, failure: Failure) -> Finished {
    Finished {
        end_time: Some(time::now()),
        status: status.into(),
        error: Some(Error { r#type: r#type.to_owned(), message, traceback: String::new() }),
        failure: Some(failure),
        ..Finished::default()
    }
}

pub(super) fn failure(stage: Stage, outcome: Outcome, cause: Cause, next_steps: Vec<String>) -> Failure {
    Failure { stage: stage.into(), outcome: outcome.into(), cause: cause.into(), next_steps }
}

/// A refusal has one form whoever made it. `reported` is what the sandbox said, if it was the one.
pub(super) fn refused(first: &SafetyGuidance, reported: Finished) -> Finished {
    let r#type = if first.blocked_rule == "syntax_error" { "SyntaxError" } else { "PolicyViolation" };
    let message = match first.matched_line {
        0 => first.reason.clone(),
        line => format!("{} (line {line})", first.reason),
    };
    let traceback = reported.error.map(|error| error.traceback).unwrap_or_default();
    Finished {
        end_time: reported.end_time.or(Some(time::now())),
        status: Status::PolicyDenied.into(),
        error: Some(Error { r#type: r#type.to_owned(), message, traceback }),
        failure: Some(failure(Stage::Preflight, Outcome::NotStarted, Cause::PreflightRule, first.next_steps.clone())),
        exit_code: None,
        ..reported
    }
}

pub(super) fn not_started(why: impl std::fmt::Display) -> Finished {
    let failure = failure(Stage::Dispatch, Outcome::NotStarted, Cause::Infrastructure, vec![SEND_AGAIN.into()]);
    ending(Status::InternalError, "InternalError", format!("The executor did not take the code: {why}"), failure)
}

pub(super) fn cancelled_before_start() -> Finished {
    let failure = failure(Stage::Dispatch, Outcome::NotStarted, Cause::Cancelled, Vec::new());
    ending(Status::Cancelled, "CancelledError", "The execution was cancelled before it started.".into(), failure)
}

pub(super) fn executor_lost() -> Finished {
    unknown(Cause::ExecutorLost, "The executor stopped before the outcome was stored, so the outcome is unknown.")
}

/// For a database that was restored, or failed over, to a time before events that it had acknowledged.
pub(super) fn events_lost() -> Finished {
    unknown(Cause::Infrastructure, "Neither the store nor the executor has the last events, so the outcome is unknown.")
}

fn unknown(cause: Cause, message: &str) -> Finished {
    let failure = failure(Stage::Collect, Outcome::Unknown, cause, vec![CHECK_EFFECTS.into()]);
    ending(Status::InternalError, "InternalError", message.to_owned(), failure)
}

/// Bounds violations, whose number and size follow the code's. The first is always kept.
pub(super) fn storable(violations: impl IntoIterator<Item = SafetyGuidance>) -> Vec<SafetyGuidance> {
    // More than is shown, so that the cut that callers see comes after paths are rewritten.
    const ROOM: usize = 4 * SENTENCE_BYTES;
    let bounded = violations.into_iter().map(|violation| SafetyGuidance {
        // A sandbox may be the source, and the rule is stored as text.
        blocked_rule: cut(violation.blocked_rule.replace(char::is_control, ""), NAME_BYTES),
        matched_code: cut(violation.matched_code, ROOM),
        matched_line: violation.matched_line,
        matched_column: violation.matched_column,
        judge_reason_code: violation.judge_reason_code,
        next_steps: leading(violation.next_steps, ROOM),
        reason: cut(violation.reason, ROOM),
    });
    leading(bounded, VIOLATIONS_BYTES)
}

pub(super) fn decision(guard: Guard, violations: &[SafetyGuidance]) -> Decision {
    Decision {
        guard,
        verdict: if violations.is_empty() { Verdict::Allowed } else { Verdict::Denied },
        rule: violations.first().map(|first| first.blocked_rule.clone()),
        detail: Reasons { violations: violations.to_vec(), destination: None }.encode_to_vec(),
        create_time: now(),
    }
}
