//! Finds a uv that is new enough, or installs the pinned one.

use std::{
    ffi::OsString,
    fs::{self, File},
    io::Read,
    path::{Path, PathBuf},
};

use crate::{
    Error, error::OnPath, flock::Turn, interpreter::Interpreter, job::Progress, staging::Staging, tether,
    variables::Variables,
};

const FETCH: &str = include_str!("../../python/fetch_uv.py");
/// The version to install, and the hashes of its wheels.
const PIN: &str = include_str!("pinned.txt");
const OLDEST_VERSION: (u32, u32) = (0, 5);

/// Where uv is to run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Host,
    /// A script that leads to uv, such as pyenv's shim, would find nothing there.
    Sandbox,
}

/// The configured uv, or else the one on `PATH`, or else the pinned one in `folder`.
pub async fn find(
    place: Place,
    configured: Option<&Path>,
    folder: &Path,
    interpreter: &Interpreter,
    variables: &Variables,
    progress: &Progress,
) -> Result<PathBuf, Error> {
    let check = |program: &Path, variables| match place {
        Place::Host => check(program, variables),
        Place::Sandbox => check(program, variables).and_then(unwrapped),
    };
    if let Some(program) = configured {
        return check(program, variables).map_err(|problem| Error::Uv { program: program.to_owned(), problem });
    }
    let pinned = folder.join(format!("uv-{}", pinned_version()));
    if let Ok(program) = check(Path::new("uv"), variables).or_else(|_| check(&pinned, variables)) {
        return Ok(program);
    }
    let on_wait = || progress.say("Waiting for another process that is installing uv");
    let _turn = Turn::take(folder.join(".lock"), on_wait).await?;
    if check(&pinned, variables).is_err() {
        progress.say(format!("Installing uv {}", pinned_version()));
        install(&pinned, &Staging::begin(folder)?, interpreter, variables).await?;
    }
    Ok(pinned)
}

fn pinned_version() -> &'static str {
    PIN.lines().find_map(|line| line.strip_prefix("uv==")?.split_whitespace().next()).unwrap_or_default()
}

/// The program's path if it is a usable uv, and otherwise what is wrong with it.
fn check(program: &Path, variables: &Variables) -> Result<PathBuf, String> {
    let path = variables.find_program(program)?;
    let output = variables.command(&path).arg("--version").output();
    let output = output.map_err(|error| format!("it does not start: {error}"))?;
    let banner = String::from_utf8_lossy(&output.stdout);
    let mut numbers = banner.strip_prefix("uv ").unwrap_or_default().split('.').map_while(|part| part.parse().ok());
    let (major, minor) = OLDEST_VERSION;
    match numbers.next().zip(numbers.next()) {
        Some(version) if version >= OLDEST_VERSION => Ok(path),
        Some(_) => Err(format!("it is {}, and {major}.{minor} or later is needed", banner.trim())),
        None => Err("it does not answer `--version` as uv does".to_owned()),
    }
}

fn unwrapped(program: PathBuf) -> Result<PathBuf, String> {
    let mut start = [0; 2];
    let real =
        File::open(&program).and_then(|mut file| file.read_exact(&mut start)).and_then(|()| program.canonicalize());
    let real = real.map_err(|error| format!("it cannot be read: {error}"))?;
    if &start == b"#!" {
        Err("it is a script, and a confined build needs the program itself".to_owned())
    } else {
        Ok(real)
    }
}

async fn install(
    target: &Path,
    staging: &Staging,
    interpreter: &Interpreter,
    variables: &Variables,
) -> Result<(), Error> {
    let (requirements, staged) = (staging.path().join("requirements.txt"), staging.path().join("uv"));
    fs::write(&requirements, PIN).on("write", &requirements)?;
    // Unlike our other scripts this one needs `site`, to find pip.
    let mut command = vec![OsString::from(&interpreter.executable), "-I".into(), "-c".into(), FETCH.into()];
    command.extend([requirements.into(), staged.clone().into()]);
    // What a killed pip leaves is then swept with the rest.
    let mut variables = variables.clone();
    variables.set("TMPDIR", staging.path());
    tether::run("install uv, which is not on PATH", &command, interpreter, &variables, |_| ()).await?;
    staging.publish(&staged, target)
}
