//! `coilpen files`.

use std::process::ExitCode;

use clap::Subcommand;

#[derive(Subcommand)]
pub enum FilesCommand {}

impl FilesCommand {
    pub fn main(self) -> ExitCode {
        match self {}
    }
}
