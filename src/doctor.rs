//! `coilpen doctor`.

use std::{
    io::{self, Write},
    process::ExitCode,
};

use coilpen_sandbox::Examination;

use crate::{block_on, fail, settings};

/// Succeeds if an executor with these settings would start.
pub fn main(settings: &settings::Isolation) -> ExitCode {
    let report = async {
        let examination = Examination::of(&settings.wishes()).await;
        writeln!(io::stdout(), "{examination}")?;
        Ok(ExitCode::from(u8::from(examination.chosen().is_none())))
    };
    block_on(report).unwrap_or_else(|error| fail(&error, 1))
}
