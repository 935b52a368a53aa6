//! network.

use clap::Args;

use super::HEADING;

#[derive(Args)]
#[command(next_help_heading = HEADING)]
pub struct Network {}

impl Network {
    pub fn config(&self) -> anyhow::Result<coilpen_egress::Config> {
        Ok(Default::default())
    }
}
