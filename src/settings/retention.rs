//! retention.

use clap::Args;

use super::HEADING;

#[derive(Args)]
#[command(next_help_heading = HEADING)]
pub struct Retention {}

impl Retention {
    pub fn config(&self) -> coilpen_gateway::Retention {
        Default::default()
    }
}
