//! What making a build needs to know of an interpreter, beyond what identifies it.

use std::path::PathBuf;

use pep508_rs::MarkerEnvironment;
use serde::Deserialize;

use super::{Interpreter, unfit};
use crate::{Error, tether, variables::Variables};

const DESCRIBE: &str = include_str!("../../python/describe_installation.py");

/// What `describe_installation.py` prints.
#[derive(Deserialize)]
pub struct Installation {
    pub markers: MarkerEnvironment,
    /// What it must read to run and to compile extensions. Some may not exist.
    pub paths: Vec<PathBuf>,
}

impl Installation {
    pub async fn of(interpreter: &Interpreter, variables: &Variables) -> Result<Self, Error> {
        let mut installation = None;
        tether::run("describe the interpreter", &interpreter.script(DESCRIBE), interpreter, variables, |line| {
            installation = serde_json::from_str(line).ok().or(installation.take());
        })
        .await?;
        installation.ok_or_else(|| unfit(&interpreter.executable, "its version is not one that packages can name"))
    }
}
