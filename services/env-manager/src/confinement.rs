//! Runs the steps that handle a build's files or code, with no credential and nothing of the host but its programs.

use std::{
    ffi::OsString,
    net::TcpStream,
    path::{Path, PathBuf},
};

use coilpen_sandbox::{Exit, Task, TaskHost, Wishes, system_paths};
use tokio::sync::{OnceCell, mpsc};

use crate::{Error, interpreter::Installation, transcript::Transcript};

/// What a compiler needs beside the usual paths.
const FOR_COMPILERS: &[&str] = &["/usr/include", "/usr/local/include"];

/// Probes the host once, when a build first needs it. A start that finds its build never pays for that.
#[derive(Debug)]
pub struct Confiner {
    wishes: Wishes,
    private: Vec<PathBuf>,
    host: OnceCell<TaskHost>,
}

impl Confiner {
    /// No step may see all of a `private` folder.
    pub fn new(wishes: Wishes, private: Vec<PathBuf>) -> Self {
        Self { wishes, private, host: OnceCell::new() }
    }

    pub async fn for_python(&self, installation: &Installation) -> Result<Confinement, Error> {
        let system =
            system_paths(installation.paths.iter().map(PathBuf::as_path).chain(FOR_COMPILERS.iter().map(Path::new)));
        for private in self.private.iter().filter_map(|folder| folder.canonicalize().ok()) {
            if let Some(shown) = system.iter().find(|shown| private.starts_with(shown)) {
                let (private, shown) = (private.display(), shown.display());
                return Err(Error::Setting(format!(
                    "{private} is within {shown}, which builds can read; move it elsewhere"
                )));
            }
        }
        Ok(Confinement { host: *self.host.get_or_try_init(|| TaskHost::probe(&self.wishes)).await?, system })
    }
}

/// A program, and what it gets beyond the system's files and the interpreter's.
#[derive(Default)]
pub struct Step {
    pub command: Vec<OsString>,
    /// Its working folder, its home, and the place for its temporary files.
    pub folder: PathBuf,
    pub readable: Vec<PathBuf>,
    pub writable: Vec<PathBuf>,
    pub variables: Vec<(String, String)>,
    pub connections: Option<mpsc::Sender<TcpStream>>,
}

pub struct Confinement {
    host: TaskHost,
    system: Vec<PathBuf>,
}

impl Confinement {
    /// Runs a step to its end, and hands each line that it prints to `on_line`. `action` completes "cannot ...".
    pub async fn run(&self, action: &'static str, step: Step, mut on_line: impl FnMut(&str)) -> Result<(), Error> {
        let Step { command, folder, readable, mut writable, mut variables, connections } = step;
        let mut words = command.iter().map(|word| word.to_string_lossy().into_owned());
        let own = folder.to_string_lossy();
        let usual = [("PATH", "/usr/bin:/bin"), ("LANG", "C.UTF-8"), ("HOME", &own), ("TMPDIR", &own)];
        variables.extend(usual.map(|(name, value)| (name.to_owned(), value.to_owned())));
        writable.push(folder.clone());
        let task = Task {
            readable: system_paths(self.system.iter().chain(&readable)),
            writable,
            executable: words.next().unwrap_or_default().into(),
            arguments: words.collect(),
            environment: variables,
            folder,
            connections,
        };
        let mut transcript = Transcript::default();
        let on_line = |line: &str| {
            on_line(line);
            transcript.push(line);
        };
        match self.host.run(task, on_line).await? {
            Exit::Code(0) => Ok(()),
            exit => Err(transcript.failure(action, exit.to_string())),
        }
    }
}
