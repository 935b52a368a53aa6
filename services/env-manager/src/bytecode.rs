//! Compiles a build's modules ahead of time, since sandboxes cannot write to it.

use std::{panic, path::Path, thread};

use crate::{Error, interpreter::Interpreter, tether, variables::Variables};

const COMPILE: &str = include_str!("../python/compile_bytecode.py");
const MOST_PROCESSES: usize = 8;

pub fn compile(site_packages: &Path, interpreter: &Interpreter, variables: &Variables) -> Result<(), Error> {
    let shares = thread::available_parallelism().map_or(1, usize::from).min(MOST_PROCESSES);
    let compile_share = |share: usize| {
        let mut command = interpreter.script(COMPILE);
        command.extend([site_packages.into(), share.to_string().into(), shares.to_string().into()]);
        tether::run("compile bytecode", &command, interpreter, variables, |_| ())
    };
    thread::scope(|scope| {
        let workers: Vec<_> = (0..shares).map(|share| scope.spawn(move || compile_share(share))).collect();
        workers.into_iter().try_for_each(|worker| worker.join().unwrap_or_else(|cause| panic::resume_unwind(cause)))
    })
}
