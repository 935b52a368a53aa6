//! `coilpen kb`.

use std::process::ExitCode;

use clap::Subcommand;

#[derive(Subcommand)]
pub enum KbCommand {}

impl KbCommand {
    pub fn main(self) -> ExitCode {
        match self {}
    }
}
