//! The limits in a policy, each with its standard value and the values that it may be given.

use std::{ops::RangeInclusive, time::Duration};

use coilpen_proto::{time, v1::TenantPolicy};

pub(crate) const STANDARD_TIMEOUT: Duration = Duration::from_secs(10);
pub(crate) const SHORTEST_TIMEOUT: Duration = Duration::from_secs(1);
pub(crate) const LONGEST_TIMEOUT: Duration = Duration::from_secs(24 * 3600);

const TIMEOUTS: RangeInclusive<i64> = SHORTEST_TIMEOUT.as_millis() as i64..=LONGEST_TIMEOUT.as_millis() as i64;

/// One field of a policy, as a number. A duration is in milliseconds.
pub(super) struct Limit {
    pub(super) name: &'static str,
    pub(super) standard: i64,
    pub(super) range: RangeInclusive<i64>,
    pub(super) get: fn(&TenantPolicy) -> Option<i64>,
    pub(super) set: fn(&mut TenantPolicy, Option<i64>),
    pub(super) show: fn(i64) -> String,
}

macro_rules! count {
    ($field:ident, $standard:expr, $range:expr) => {
        Limit {
            name: stringify!($field),
            standard: $standard,
            range: $range,
            get: |policy| policy.$field,
            set: |policy, value| policy.$field = value,
            show: |value| value.to_string(),
        }
    };
}

macro_rules! timeout {
    ($field:ident, $standard:expr) => {
        Limit {
            name: stringify!($field),
            standard: $standard.as_millis() as i64,
            range: TIMEOUTS,
            get: |policy| policy.$field.map(to_millis),
            set: |policy, value| policy.$field = value.map(|ms| Duration::from_millis(ms.unsigned_abs()).into()),
            show: |ms| format!("{} s", ms as f64 / 1000.0),
        }
    };
}

pub(super) const DEFAULT_TIMEOUT: Limit = timeout!(default_timeout, STANDARD_TIMEOUT);
pub(super) const MAX_TIMEOUT: Limit = timeout!(max_timeout, Duration::from_secs(600));

/// Each floor leaves an interpreter enough to run and to report. The last three standard values are far past what one
/// machine does, so a lone tenant meets only the gateway's own cap.
pub(super) static LIMITS: [Limit; 12] = [
    DEFAULT_TIMEOUT,
    MAX_TIMEOUT,
    count!(memory_bytes, 1 << 30, 32 << 20..=1 << 42),
    count!(file_size_bytes, 50 << 20, 1 << 10..=1 << 50),
    count!(open_files, 128, 16..=1 << 16),
    count!(tasks, 64, 1..=1 << 12),
    count!(disk_bytes, 10 << 30, 1 << 20..=1 << 50),
    count!(inodes, 200_000, 16..=1 << 32),
    count!(max_sessions, 1000, 0..=1_000_000),
    count!(max_running, 4096, 1..=1_000_000),
    count!(max_queued, 1024, 0..=1_000_000),
    count!(executions_per_minute, 600_000, 1..=1_000_000_000),
];

fn to_millis(duration: time::Duration) -> i64 {
    duration.seconds.saturating_mul(1000).saturating_add(i64::from(duration.nanos / 1_000_000))
}
