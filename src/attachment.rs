//! `coilpen attachment`.

use std::process::ExitCode;

use clap::Subcommand;

#[derive(Subcommand)]
pub enum AttachmentCommand {}

impl AttachmentCommand {
    pub fn main(self) -> ExitCode {
        match self {}
    }
}
