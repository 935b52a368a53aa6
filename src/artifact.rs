//! `coilpen artifact`.

use std::process::ExitCode;

use clap::Subcommand;

#[derive(Subcommand)]
pub enum ArtifactCommand {}

impl ArtifactCommand {
    pub fn main(self) -> ExitCode {
        match self {}
    }
}
