//! What a scan says about source.

mod hostile;
mod imports;
mod newer_syntax;
mod preloaded_names;
mod service;
mod syntax_error;

use coilpen_proto::{internal::ScanResponse, v1::SafetyGuidance};

/// A line that only the fallback can read. Adding it sends a whole script that way.
const NEEDS_FALLBACK: &str = "\ndef generic[T = int](): pass\n";

#[track_caller]
fn allowed(code: &str) -> ScanResponse {
    let response = coilpen_policy::scan(code, &[]);
    assert_eq!(response.violations, [], "{code:.200}");
    response
}

#[track_caller]
fn refused(code: &str) -> SafetyGuidance {
    let mut violations = coilpen_policy::scan(code, &[]).violations;
    assert_eq!(violations.len(), 1, "{code:.200}");
    let violation = violations.remove(0);
    assert_eq!(violation.blocked_rule, "syntax_error");
    assert!(!violation.reason.is_empty() && !violation.next_steps.is_empty());
    assert!(violation.matched_code.chars().count() <= 202 && violation.reason.chars().count() <= 401);
    violation
}
