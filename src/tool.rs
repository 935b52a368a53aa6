//! `coilpen tool`.

use std::process::ExitCode;

use clap::Subcommand;

#[derive(Subcommand)]
pub enum ToolCommand {}

impl ToolCommand {
    pub fn main(self) -> ExitCode {
        match self {}
    }
}
