//! `coilpen mission`.

use std::process::ExitCode;

use clap::Subcommand;

#[derive(Subcommand)]
pub enum MissionCommand {}

impl MissionCommand {
    pub fn main(self) -> ExitCode {
        match self {}
    }
}
