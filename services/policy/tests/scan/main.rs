//! What a scan says about source.

mod aliasing;
mod checks;
mod fixtures;
mod guidance;
mod hostile;
mod imports;
mod newer_syntax;
mod preloaded_names;
mod scopes;
mod service;
mod syntax_error;

use coilpen_proto::{
    internal::{ScanRequest, ScanResponse},
    v1::SafetyGuidance,
};

/// A line that only the fallback can read. Adding it sends a whole script that way.
const NEEDS_FALLBACK: &str = "\ndef generic[T = int](): pass\n";

fn scan(code: &str, libraries: &[&str]) -> ScanResponse {
    let libraries = libraries.iter().map(|&entry| entry.to_owned()).collect();
    coilpen_policy::scan(&ScanRequest { code: code.to_owned(), libraries, ..Default::default() })
}

/// The lines that have a violation, in order.
fn refused_lines(code: &str) -> Vec<i32> {
    let violations = scan(code, &[]).violations;
    assert!(violations.iter().all(|violation| violation.blocked_rule != "syntax_error"), "{code:.200}: {violations:?}");
    let mut lines: Vec<_> = violations.iter().map(|violation| violation.matched_line).collect();
    lines.dedup();
    lines
}

#[track_caller]
fn allowed(code: &str) -> ScanResponse {
    let response = scan(code, &[]);
    assert_eq!(response.violations, [], "{code:.200}");
    response
}

#[track_caller]
fn refused(code: &str) -> SafetyGuidance {
    let mut violations = scan(code, &[]).violations;
    assert_eq!(violations.len(), 1, "{code:.200}");
    let violation = violations.remove(0);
    assert_eq!(violation.blocked_rule, "syntax_error");
    assert!(!violation.reason.is_empty() && !violation.next_steps.is_empty());
    assert!(violation.matched_code.chars().count() <= 202 && violation.reason.chars().count() <= 401);
    violation
}
