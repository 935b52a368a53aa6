//! `coilpen secret`.

use std::process::ExitCode;

use clap::Subcommand;

#[derive(Subcommand)]
pub enum SecretCommand {}

impl SecretCommand {
    pub fn main(self) -> ExitCode {
        match self {}
    }
}
