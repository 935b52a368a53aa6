//! gRPC statuses that carry a stable reason.

use std::{collections::HashMap, time::Duration};

use tonic::{Code, Status};
use tonic_types::{ErrorDetails, StatusExt};

/// The `domain` of every `ErrorInfo` that Coilpen sends.
pub const DOMAIN: &str = "coilpen";

/// The reasons that one service acts on when another fails. Callers never see them.
pub mod internal_reason {
    /// The boot has ended, and its sandboxes with it.
    pub const BOOT_GONE: &str = "BOOT_GONE";
    /// The boot lives on in another process that shares this executor's data folder.
    pub const BOOT_ELSEWHERE: &str = "BOOT_ELSEWHERE";
    /// This boot never heard of the execution.
    pub const EXECUTION_UNKNOWN: &str = "EXECUTION_UNKNOWN";
    /// The events asked for were stored by a gateway, and dropped.
    pub const EXECUTION_ACKED: &str = "EXECUTION_ACKED";
    /// The executor is stopping, and did not accept the execution.
    pub const DRAINING: &str = "DRAINING";
    /// The executor has no sandbox that it knows to be the one meant, and did nothing.
    pub const SANDBOX_UNIDENTIFIED: &str = "SANDBOX_UNIDENTIFIED";
    /// No build has that digest.
    pub const BUILD_NOT_FOUND: &str = "BUILD_NOT_FOUND";
    /// The build could not be made. The message says why.
    pub const BUILD_FAILED: &str = "BUILD_FAILED";
    /// The call lacks the secret that the services share, and was not read.
    pub const SERVICE_SECRET_REFUSED: &str = "SERVICE_SECRET_REFUSED";
}

fn details(reason: &str) -> ErrorDetails {
    ErrorDetails::with_error_info(reason, DOMAIN, HashMap::new())
}

/// A status with an `ErrorInfo`.
pub fn with_reason(code: Code, reason: &str, message: impl Into<String>) -> Status {
    Status::with_error_details(code, message, details(reason))
}

/// A status with an `ErrorInfo`, and a `RetryInfo` that asks the caller to wait for `delay`.
pub fn with_retry(code: Code, reason: &str, message: impl Into<String>, delay: Duration) -> Status {
    let mut details = details(reason);
    details.set_retry_info(Some(delay));
    Status::with_error_details(code, message, details)
}

/// The reason in a status's `ErrorInfo`, if it has one.
pub fn reason_of(status: &Status) -> Option<String> {
    status.get_details_error_info().map(|info| info.reason)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_retryable_status_carries_its_reason_and_its_delay() {
        let status = with_retry(Code::Unavailable, "DRAINING", "stopping", Duration::from_secs(2));
        assert_eq!(reason_of(&status).as_deref(), Some("DRAINING"));
        assert_eq!(status.get_details_retry_info().unwrap().retry_delay, Some(Duration::from_secs(2)));
    }

    #[test]
    fn a_bare_status_has_no_reason() {
        assert_eq!(reason_of(&Status::internal("broken")), None);
    }
}
