//! Compiles a build's modules ahead of time, since sandboxes cannot write to it.

use std::{path::Path, thread};

use futures_util::future::try_join_all;

use crate::{
    Error,
    confinement::{Confinement, Step},
    interpreter::Interpreter,
    staging::Staging,
};

const COMPILE: &str = include_str!("../python/compile_bytecode.py");
const MOST_PROCESSES: usize = 8;

pub async fn compile(
    site_packages: &Path,
    interpreter: &Interpreter,
    confinement: &Confinement,
    staging: &Staging,
) -> Result<(), Error> {
    let shares = thread::available_parallelism().map_or(1, usize::from).min(MOST_PROCESSES);
    let compile_share = async |share: usize| {
        let mut command = interpreter.script(COMPILE);
        command.extend([site_packages.into(), share.to_string().into(), shares.to_string().into()]);
        let step =
            Step { command, folder: staging.step_folder()?, writable: vec![site_packages.into()], ..Step::default() };
        confinement.run("compile bytecode", step, |_| ()).await
    };
    try_join_all((0..shares).map(compile_share)).await.map(drop)
}
