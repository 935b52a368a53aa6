//! Protobuf's time types, and conversions to and from the standard ones.

use std::time::{SystemTime, UNIX_EPOCH};

pub use pbjson_types::{Duration, Timestamp};

const MICROS_PER_SECOND: i64 = 1_000_000;

/// The present, to the microsecond, which is as fine as the store keeps time.
pub fn now() -> Timestamp {
    let micros = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_micros();
    from_micros(i64::try_from(micros).unwrap_or(i64::MAX))
}

/// The time that lies `micros` after the Unix epoch.
pub fn from_micros(micros: i64) -> Timestamp {
    let nanos = micros.rem_euclid(MICROS_PER_SECOND) * 1000;
    Timestamp { seconds: micros.div_euclid(MICROS_PER_SECOND), nanos: nanos as i32 }
}

/// Microseconds since the Unix epoch.
pub fn to_micros(time: Timestamp) -> i64 {
    time.seconds.saturating_mul(MICROS_PER_SECOND).saturating_add(i64::from(time.nanos) / 1000)
}

/// The standard form of a duration. A negative one becomes zero.
pub fn to_std(duration: Duration) -> std::time::Duration {
    let (Ok(seconds), Ok(nanos)) = (u64::try_from(duration.seconds), u64::try_from(duration.nanos)) else {
        return std::time::Duration::ZERO;
    };
    std::time::Duration::from_secs(seconds) + std::time::Duration::from_nanos(nanos)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn microseconds_survive_a_round_trip_on_both_sides_of_the_epoch() {
        for micros in [0, 1, -1, 1_798_000_000_123_456, -1_500_000] {
            assert_eq!(to_micros(from_micros(micros)), micros);
        }
    }

    #[test]
    fn a_negative_duration_becomes_zero() {
        assert_eq!(to_std(Duration { seconds: -3, nanos: 0 }), std::time::Duration::ZERO);
        assert_eq!(to_std(Duration { seconds: 0, nanos: -5 }), std::time::Duration::ZERO);
        assert_eq!(to_std(Duration { seconds: 1, nanos: 500_000_000 }), std::time::Duration::from_millis(1500));
    }
}
