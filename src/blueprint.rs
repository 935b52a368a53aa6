//! `coilpen blueprint`.

use std::process::ExitCode;

use clap::Subcommand;

#[derive(Subcommand)]
pub enum BlueprintCommand {}

impl BlueprintCommand {
    pub fn main(self) -> ExitCode {
        match self {}
    }
}
