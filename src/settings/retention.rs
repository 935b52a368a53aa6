//! How long things are kept.

use std::time::Duration;

use clap::Args;

use super::{HEADING, duration};

#[derive(Args)]
#[command(next_help_heading = HEADING)]
pub struct Retention {
    /// How long an execution is kept after it ends, with its code, output and decisions [default: forever]
    #[arg(long, value_name = "DURATION", value_parser = age)]
    keep_executions: Option<Age>,
    /// How long an entry of the audit log is kept after it is sealed [default: forever]
    #[arg(long, value_name = "DURATION", value_parser = age)]
    keep_audit: Option<Age>,
    /// How long an artifact is kept [default: forever]
    #[arg(long, value_name = "DURATION", value_parser = age)]
    keep_artifacts: Option<Age>,
    /// How long the full copy of a truncated response is kept
    #[arg(long, value_name = "DURATION", default_value = "7d", value_parser = age)]
    keep_spills: Age,
    /// How long a thread's scratch folder is kept after its last use [default: forever]
    #[arg(long, value_name = "DURATION", value_parser = age)]
    keep_idle_scratch: Option<Age>,
    /// How long all of a bot's repositories are kept after their last use [default: forever]
    #[arg(long, value_name = "DURATION", value_parser = age)]
    keep_idle_repositories: Option<Age>,
    /// How often to remove what has been kept long enough
    #[arg(long, value_name = "DURATION", default_value = "1h", value_parser = interval)]
    retention_interval: Duration,
}

/// `None` is for ever.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Age(Option<Duration>);

/// Elsewhere a bare number is seconds. Here it could be meant as days, and 0 as "never", and either slip would
/// remove everything.
fn age(text: &str) -> Result<Age, &'static str> {
    if text == "forever" {
        return Ok(Age(None));
    }
    let age = duration::parse(text).ok().filter(|age| !age.is_zero() && text.ends_with(char::is_alphabetic));
    age.map(|age| Age(Some(age)))
        .ok_or("expected `forever`, or a duration above zero with its unit, such as 12h or 30d")
}

fn interval(text: &str) -> Result<Duration, &'static str> {
    Some(duration::parse(text)?).filter(|interval| !interval.is_zero()).ok_or("expected a duration above zero")
}

impl Retention {
    pub fn config(&self) -> coilpen_gateway::Retention {
        let limit = |setting: Option<Age>| setting?.0;
        coilpen_gateway::Retention {
            executions: limit(self.keep_executions),
            audit: limit(self.keep_audit),
            artifacts: limit(self.keep_artifacts),
            spills: self.keep_spills.0,
            idle_scratch: limit(self.keep_idle_scratch),
            idle_repositories: limit(self.keep_idle_repositories),
            interval: self.retention_interval,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_age_needs_its_unit_and_is_never_zero() {
        assert_eq!(age("30d"), Ok(Age(Some(Duration::from_secs(30 * 86_400)))));
        assert_eq!(age("forever"), Ok(Age(None)));
        for text in ["30", "0", "0d", "-1d", "never", ""] {
            assert!(age(text).is_err(), "{text}");
        }
    }
}
