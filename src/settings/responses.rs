//! The settings that shape what an agent is told: the output budget and the hints.

use std::{env, path::PathBuf};

use anyhow::{Context, anyhow};
use bytesize::ByteSize;
use clap::Args;
use coilpen_gateway::{BUDGET_RANGE, Hints, STANDARD_BUDGET_BYTES};

use super::HEADING;
use crate::text_file;

const BUDGET_VARIABLE: &str = "GENESIS_TOOL_OUTPUT_PYTHON_BUDGET";

#[derive(Args)]
#[command(next_help_heading = HEADING)]
pub struct Responses {
    /// How large a tool response may be, from 2KiB to 3MiB [default: $GENESIS_TOOL_OUTPUT_PYTHON_BUDGET, or 96KiB]
    #[arg(long, value_name = "SIZE", value_parser = parse_budget)]
    tool_output_budget: Option<usize>,
    /// A table of hints in TOML, in place of the built-in one. An empty file turns hints off
    #[arg(long, value_name = "FILE")]
    hints_file: Option<PathBuf>,
}

impl Responses {
    pub fn budget(&self) -> anyhow::Result<usize> {
        match (self.tool_output_budget, env::var_os(BUDGET_VARIABLE).filter(|value| !value.is_empty())) {
            (Some(bytes), _) => Ok(bytes),
            (None, Some(value)) => parse_budget(&value.to_string_lossy())
                .map_err(|problem| anyhow!("{BUDGET_VARIABLE} has a bad value: {problem}")),
            (None, None) => Ok(STANDARD_BUDGET_BYTES),
        }
    }

    pub fn hints(&self) -> anyhow::Result<Hints> {
        let Some(path) = &self.hints_file else { return Ok(Hints::default()) };
        Hints::parse(&text_file::read(path)?).with_context(|| format!("{} is not a table of hints", path.display()))
    }
}

fn parse_budget(text: &str) -> Result<usize, String> {
    let bytes = text.trim().parse::<ByteSize>().ok().and_then(|size| usize::try_from(size.as_u64()).ok());
    bytes.filter(|bytes| BUDGET_RANGE.contains(bytes)).ok_or_else(|| {
        let (least, most) = BUDGET_RANGE.into_inner();
        format!("it must be a size from {least} to {most} bytes, such as 98304 or 96KiB")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_budget_is_a_size_within_the_range() {
        assert_eq!(["98304", " 96KiB "].map(parse_budget), [Ok(98_304), Ok(98_304)]);
        for text in ["0", "2047", "4MiB", "-1", "98,304", "lots"] {
            assert!(parse_budget(text).unwrap_err().contains("from 2048 to 3145728"), "{text}");
        }
    }
}
