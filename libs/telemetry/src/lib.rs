//! Logging for Coilpen's services.

use std::{
    io::{self, IsTerminal},
    str::FromStr,
};

use tracing::level_filters::LevelFilter;
use tracing_subscriber::{Layer, filter::Targets, fmt, layer::SubscriberExt, util::SubscriberInitExt};

/// Why logging could not be set up.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A filter names a level that does not exist.
    #[error("`{0}` is not a log level; the levels are off, error, warn, info, debug and trace")]
    UnknownLevel(String),
    /// There is no such format.
    #[error("`{0}` is not a log format; the formats are text and json")]
    UnknownFormat(String),
    /// This process already logs somewhere.
    #[error(transparent)]
    AlreadyInstalled(#[from] tracing_subscriber::util::TryInitError),
}

/// Which events are logged: a level, with exceptions by module, as in `warn,coilpen_gateway=debug`.
#[derive(Clone, Debug)]
pub struct Filter(Targets);

impl From<LevelFilter> for Filter {
    fn from(level: LevelFilter) -> Self {
        Self(Targets::new().with_default(level))
    }
}

/// `Targets` has a parser too, but it takes a misspelt level for a module's name and then logs nothing.
impl FromStr for Filter {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let mut targets = Targets::new().with_default(LevelFilter::INFO);
        for directive in text.split(',') {
            targets = match directive.split_once('=') {
                Some((module, level)) => targets.with_target(module.trim(), parse_level(level)?),
                None => targets.with_default(parse_level(directive)?),
            };
        }
        Ok(Self(targets))
    }
}

fn parse_level(text: &str) -> Result<LevelFilter, Error> {
    let text = text.trim();
    text.parse().ok().filter(|_| !text.is_empty()).ok_or_else(|| Error::UnknownLevel(text.to_owned()))
}

/// How an event is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// A line for a person, in colour on a terminal.
    Text,
    /// One JSON object a line.
    Json,
}

impl FromStr for Format {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text {
            "text" => Ok(Self::Text),
            "json" => Ok(Self::Json),
            _ => Err(Error::UnknownFormat(text.to_owned())),
        }
    }
}

/// Sends this process's log to standard error.
pub fn init(filter: Filter, format: Format) -> Result<(), Error> {
    // Reporting a failed write would itself write to standard error, and panic when that is a closed pipe.
    let layer = fmt::layer().with_writer(io::stderr).log_internal_errors(false);
    let layer = match format {
        Format::Text => layer.with_ansi(wants_colour()).boxed(),
        Format::Json => layer.json().flatten_event(true).boxed(),
    };
    Ok(tracing_subscriber::registry().with(layer).with(filter.0).try_init()?)
}

fn wants_colour() -> bool {
    io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

#[cfg(test)]
mod tests {
    use tracing::Level;

    use super::*;

    #[test]
    fn a_module_can_differ_from_the_general_level() {
        let Filter(targets) = "warn, coilpen_gateway=debug".parse().unwrap();
        assert!(targets.would_enable("coilpen_gateway::pipeline", &Level::DEBUG));
        assert!(targets.would_enable("sqlx", &Level::WARN));
        assert!(!targets.would_enable("sqlx", &Level::INFO));
    }

    #[test]
    fn a_misspelt_or_missing_level_is_refused() {
        for text in ["verbose", "", "info,h2=", "info,h2=loud"] {
            assert!(matches!(text.parse::<Filter>(), Err(Error::UnknownLevel(_))), "{text}");
        }
    }
}
