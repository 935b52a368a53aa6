//! `coilpen connection`.

use std::process::ExitCode;

use clap::Subcommand;

#[derive(Subcommand)]
pub enum ConnectionCommand {}

impl ConnectionCommand {
    pub fn main(self) -> ExitCode {
        match self {}
    }
}
