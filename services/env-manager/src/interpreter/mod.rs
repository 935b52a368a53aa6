//! Finds the real CPython behind a name, and says what identifies it.

pub mod choice;
mod installation;
mod memory;
mod pyenv;

use std::{
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

pub use self::installation::Installation;
use crate::{Error, builds::Builds, digest::Digest, error::OnPath, variables::Variables};

const DESCRIBE: &str = include_str!("../../python/describe.py");
const OLDEST_VERSION: (u32, u32) = (3, 9);

/// A supported interpreter. Two that differ in any field do not share a build.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Interpreter {
    /// Has no link in it, and is outside any virtual environment.
    pub executable: PathBuf,
    pub version: String,
    abi: String,
    /// The system, the processor and the C library, which decide the wheels that fit.
    platform: String,
    /// Covers the executable's bytes and `sys.version`, which changes with a shared libpython.
    contents: Digest,
}

/// What `describe.py` prints.
#[derive(Deserialize)]
struct Description {
    executable: PathBuf,
    implementation: String,
    major: u32,
    minor: u32,
    version: String,
    banner: String,
    abi: String,
    platform: String,
}

impl Interpreter {
    /// Finds what `program` runs. No process is started if an earlier answer is sure to hold.
    pub fn find(program: &Path, variables: &Variables, builds: &Builds) -> Result<Self, Error> {
        let launcher = variables.find_program(program).map_err(|problem| unfit(program, problem))?;
        let memory = memory::Memory::of(&launcher, variables, builds)?;
        if let Some(interpreter) = memory.recall() {
            return Ok(interpreter);
        }
        let mut description = describe(&launcher, variables)?;
        if let Some(base) = base_of_copy(&description)? {
            description = describe(&base, variables)?;
        }
        let Description { executable, version, banner, abi, platform, .. } = description;
        let bytes = fs::read(&executable).on("read the interpreter", &executable)?;
        let interpreter = Self { executable, version, abi, platform, contents: Digest::of([bytes, banner.into()]) };
        memory.keep(&interpreter);
        Ok(interpreter)
    }

    /// Whether its path still leads to the same interpreter.
    pub fn is_unchanged(&self, variables: &Variables, builds: &Builds) -> Result<bool, Error> {
        match Self::find(&self.executable, variables, builds) {
            Err(Error::Interpreter { .. }) => Ok(false),
            found => Ok(found? == *self),
        }
    }

    pub fn digest(&self) -> Digest {
        let texts = [&self.version, &self.abi, &self.platform, self.contents.as_str()].map(str::as_bytes);
        Digest::of([self.executable.as_os_str().as_encoded_bytes()].into_iter().chain(texts))
    }

    /// The command line that runs a script with the standard library alone, so that no package's code can run.
    pub fn script(&self, source: &str) -> Vec<OsString> {
        vec![self.executable.clone().into(), "-I".into(), "-S".into(), "-c".into(), source.into()]
    }
}

fn unfit(program: &Path, problem: impl Into<String>) -> Error {
    Error::Interpreter { program: program.to_owned(), problem: problem.into() }
}

fn describe(program: &Path, variables: &Variables) -> Result<Description, Error> {
    let output = variables.command(program).args(["-I", "-S", "-c", DESCRIBE]).output();
    let output = output.map_err(|error| unfit(program, format!("it does not start: {error}")))?;
    // A wrapper may print something of its own first.
    let stdout = String::from_utf8_lossy(&output.stdout);
    let Some(mut description) = stdout.lines().find_map(|line| serde_json::from_str::<Description>(line).ok()) else {
        let stderr = String::from_utf8_lossy(&output.stderr);
        let complaint = stderr.lines().find(|line| !line.is_empty()).map_or(output.status.to_string(), str::to_owned);
        return Err(unfit(program, format!("it does not run Python 3 code ({complaint})")));
    };
    if description.implementation != "CPython" || (description.major, description.minor) < OLDEST_VERSION {
        return Err(unfit(program, format!("it is {} {}", description.implementation, description.version)));
    }
    description.executable =
        description.executable.canonicalize().on("find the interpreter", &description.executable)?;
    Ok(description)
}

/// The interpreter that a virtual environment's was copied from. Most are links, which are already resolved.
fn base_of_copy(description: &Description) -> Result<Option<PathBuf>, Error> {
    let mut folders = description.executable.ancestors().skip(1).take(2);
    let Some(settings) = folders.find_map(|folder| fs::read_to_string(folder.join("pyvenv.cfg")).ok()) else {
        return Ok(None);
    };
    let mut pairs = settings.lines().filter_map(|line| line.split_once('='));
    let home = pairs.find(|(key, _)| key.trim() == "home").map(|(_, home)| Path::new(home.trim()));
    let names = [&format!("python{}.{}", description.major, description.minor), "python3", "python"];
    let base = home.and_then(|home| names.iter().map(|name| home.join(name)).find(|path| path.is_file()));
    base.map(Some).ok_or_else(|| unfit(&description.executable, "its virtual environment's base interpreter is gone"))
}
