//! responses.

use clap::Args;

use super::HEADING;

#[derive(Args)]
#[command(next_help_heading = HEADING)]
pub struct Responses {}

impl Responses {
    pub fn budget(&self) -> anyhow::Result<usize> {
        Ok(coilpen_gateway::STANDARD_BUDGET_BYTES)
    }

    pub fn hints(&self) -> anyhow::Result<coilpen_gateway::Hints> {
        Ok(Default::default())
    }
}
