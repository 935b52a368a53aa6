//! Resolves and installs packages with uv.

mod index;
mod program;

use std::{
    collections::BTreeSet,
    ffi::{OsStr, OsString},
    fs,
    path::{Path, PathBuf},
};

use self::index::Access;
use crate::{
    Error, error::OnPath, interpreter::Interpreter, job::Progress, lock::Lock, requirement::Requirement, tether,
    variables::Variables,
};

/// The beginnings of the lines of uv's output that are worth showing.
const PROGRESS_LINES: &[&str] = &["Downloading ", "Installed "];

/// uv, set up for one interpreter.
pub struct Uv {
    program: PathBuf,
    interpreter: Interpreter,
    access: Access,
}

impl Uv {
    pub fn find(
        configured: Option<&Path>,
        data_dir: &Path,
        interpreter: &Interpreter,
        variables: &Variables,
        progress: &Progress,
    ) -> Result<Self, Error> {
        let mut access = Access::discover(interpreter, variables)?;
        if variables.get("UV_CACHE_DIR").is_none() {
            access.variables.set("UV_CACHE_DIR", data_dir.join("uv-cache"));
        }
        let program = program::find(configured, &data_dir.join("uv"), interpreter, variables, progress)?;
        Ok(Self { program, interpreter: interpreter.clone(), access })
    }

    /// Pins the requirements and all that they need, using `scratch` for uv's input and output.
    pub fn resolve(
        &self,
        requirements: &BTreeSet<Requirement>,
        scratch: &Path,
        progress: &Progress,
    ) -> Result<Lock, Error> {
        let (input, output) = (scratch.join("requirements.in"), scratch.join("requirements.txt"));
        let lines: Vec<_> = requirements.iter().map(Requirement::as_str).collect();
        fs::write(&input, lines.join("\n")).on("write", &input)?;
        progress.say(format!("Resolving {}", lines.join(", ")));
        let options = ["compile", "--generate-hashes", "--output-file"].map(OsStr::new);
        self.pip("resolve the requirements", &[&options[..], &[output.as_ref(), input.as_ref()]].concat(), progress)?;
        Lock::parse(&fs::read_to_string(&output).on("read", &output)?)
    }

    /// Installs exactly the files that a lock allows.
    pub fn install(&self, lock_file: &Path, target: &Path, progress: &Progress) -> Result<(), Error> {
        // A link would share its contents and permissions with the cache, which may change or go.
        let options = ["install", "--require-hashes", "--no-deps", "--link-mode=copy", "--no-compile-bytecode"];
        let paths = ["--target".as_ref(), target.as_ref(), "-r".as_ref(), lock_file.as_ref()];
        self.pip("install the packages", &[&options.map(OsStr::new)[..], &paths].concat(), progress)
    }

    fn pip(&self, action: &'static str, arguments: &[&OsStr], progress: &Progress) -> Result<(), Error> {
        let mut command: Vec<OsString> = vec![self.program.clone().into(), "pip".into()];
        command.extend(arguments.iter().map(OsString::from));
        command.extend(["--python".into(), self.interpreter.executable.clone().into()]);
        // Building from source would run a package's code outside any sandbox.
        command.extend(["--only-binary=:all:", "--no-python-downloads", "--color=never"].map(OsString::from));
        // The settings of whichever project we were started in have no say.
        command.extend(["--project", "/"].map(OsString::from));
        command.extend(self.access.no_index.then(|| "--no-index".into()));
        tether::run(action, &command, &self.interpreter, &self.access.variables, |line| {
            if PROGRESS_LINES.iter().any(|start| line.starts_with(start)) {
                progress.say(line);
            }
        })
    }
}
