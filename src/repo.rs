//! `coilpen repo`.

use std::process::ExitCode;

use clap::Subcommand;

#[derive(Subcommand)]
pub enum RepoCommand {}

impl RepoCommand {
    pub fn main(self) -> ExitCode {
        match self {}
    }
}
