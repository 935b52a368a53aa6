//! Durations as people write them.

use std::time::Duration;

/// Parses seconds, or a number with the unit `ms`, `s`, `m`, `h` or `d`.
pub fn parse(text: &str) -> Result<Duration, &'static str> {
    let (number, seconds_each) = [("ms", 0.001), ("s", 1.0), ("m", 60.0), ("h", 3600.0), ("d", 86_400.0)]
        .into_iter()
        .find_map(|(unit, seconds)| Some((text.strip_suffix(unit)?, seconds)))
        .unwrap_or((text, 1.0));
    let number = number.trim().parse::<f64>().ok();
    number
        .and_then(|number| Duration::try_from_secs_f64(number * seconds_each).ok())
        .filter(|duration| duration.as_secs() <= u32::MAX.into())
        .ok_or("expected a duration such as 30, 1.5s, 500ms, 2m or 7d")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bare_number_is_seconds() {
        for (text, millis) in
            [("30", 30_000), ("1.5s", 1500), ("500ms", 500), ("2 m", 120_000), ("1d", 86_400_000), ("0", 0)]
        {
            assert_eq!(parse(text), Ok(Duration::from_millis(millis)), "{text}");
        }
    }

    #[test]
    fn what_is_no_length_of_time_is_refused() {
        for text in ["", "s", "-1", "nan", "inf", "1e18", "soon", "1,5"] {
            assert!(parse(text).is_err(), "{text}");
        }
    }
}
