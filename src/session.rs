//! `coilpen session`.

use std::process::ExitCode;

use clap::Subcommand;

#[derive(Subcommand)]
pub enum SessionCommand {}

impl SessionCommand {
    pub fn main(self) -> ExitCode {
        match self {}
    }
}
