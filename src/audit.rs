//! `coilpen audit`.

use std::process::ExitCode;

use clap::Subcommand;

#[derive(Subcommand)]
pub enum AuditCommand {}

impl AuditCommand {
    pub fn main(self) -> ExitCode {
        match self {}
    }
}
