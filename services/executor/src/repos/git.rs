//! Runs git, confined as a sandbox is and with none of the host's settings.

use std::{
    collections::VecDeque,
    env,
    net::TcpStream,
    path::{Path, PathBuf},
};

use coilpen_sandbox::{Exit, Host, Task, TaskHost, system_paths};
use rustix::fs::{Access, access};
use tokio::sync::mpsc;

use super::error::RepoError;
use crate::{Error, error::blocking};

/// What an installation needs beside its program.
const IN_PREFIX: &[&str] = &["lib", "lib64", "libexec/git-core", "share/git-core"];
const LAST_LINES: usize = 4;

const VARIABLES: [(&str, &str); 6] = [
    ("PATH", "/usr/bin:/bin"),
    ("LC_ALL", "C"),
    ("GIT_CONFIG_NOSYSTEM", "1"),
    ("GIT_ATTR_NOSYSTEM", "1"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GIT_ALLOW_PROTOCOL", "http:https"),
];
const SETTINGS: [(&str, &str); 7] = [
    ("core.hooksPath", "/dev/null"),
    ("core.fsmonitor", "false"),
    ("core.bigFileThreshold", "32m"),
    ("pack.threads", "1"),
    ("gc.auto", "0"),
    ("maintenance.auto", "false"),
    ("init.defaultBranch", "main"),
];

/// For `info/attributes`, which outranks a tree's own. With it a file holds exactly the bytes of its blob.
pub(super) const NO_CONVERSIONS: &str = "* -text -ident -filter -working-tree-encoding\n";

/// Git, and all that it may reach.
pub(super) struct Git {
    host: TaskHost,
    program: PathBuf,
    /// Its home, and the one folder that it may write to.
    home: PathBuf,
    pub readable: Vec<PathBuf>,
    pub variables: Vec<(String, String)>,
    /// These travel as variables, which other users cannot read, and are written to no file.
    pub settings: Vec<(String, String)>,
    pub connections: Option<mpsc::Sender<TcpStream>>,
}

/// The last that a failed command printed.
pub(super) struct Complaint(pub String);

impl Git {
    /// `program` is looked for each time, so git can be installed while the executor runs.
    pub async fn find(program: &Path, host: Host, home: &Path) -> Result<Self, RepoError> {
        let wanted = program.to_owned();
        let found = blocking(move || Ok(locate(&wanted).map(|program| (installation(&program), program)))).await?;
        let (readable, program) = found.ok_or_else(|| RepoError::GitMissing(program.display().to_string()))?;
        let own = home.display().to_string();
        let variables = VARIABLES.into_iter().chain([("HOME", own.as_str()), ("TMPDIR", &own)]);
        Ok(Self {
            host: TaskHost::like_sandboxes(host),
            program,
            home: home.to_owned(),
            readable,
            variables: variables.map(pair).collect(),
            settings: SETTINGS.map(pair).into(),
            connections: None,
        })
    }

    /// Dropping the future kills it.
    pub async fn run(&self, arguments: &[&str], mut on_line: impl FnMut(&str)) -> Result<Result<(), Complaint>, Error> {
        let mut environment = self.variables.clone();
        environment.push(("GIT_CONFIG_COUNT".into(), self.settings.len().to_string()));
        for (number, (key, value)) in self.settings.iter().cloned().enumerate() {
            environment
                .extend([(format!("GIT_CONFIG_KEY_{number}"), key), (format!("GIT_CONFIG_VALUE_{number}"), value)]);
        }
        let task = Task {
            readable: self.readable.clone(),
            writable: vec![self.home.clone()],
            executable: self.program.clone(),
            arguments: arguments.iter().map(ToString::to_string).collect(),
            environment,
            folder: self.home.clone(),
            connections: self.connections.clone(),
        };
        let mut last = VecDeque::new();
        let on_line = |line: &str| {
            on_line(line);
            if last.len() == LAST_LINES {
                last.pop_front();
            }
            last.push_back(line.to_owned());
        };
        Ok(match self.host.run(task, on_line).await? {
            Exit::Code(0) => Ok(()),
            exit if last.is_empty() => Err(Complaint(exit.to_string())),
            _ => {
                let text = Vec::from(last).join("; ").replace(&format!("{}/", self.home.display()), "");
                Err(Complaint(text.replace(char::is_control, " ")))
            }
        })
    }
}

pub(super) fn pair((name, value): (&str, &str)) -> (String, String) {
    (name.to_owned(), value.to_owned())
}

/// As a shell would. It blocks.
fn locate(program: &Path) -> Option<PathBuf> {
    let candidates = match program.components().count() {
        1 => env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(program)).collect(),
        _ => vec![program.to_owned()],
    };
    candidates.into_iter().find(|path| path.is_file() && access(path, Access::EXEC_OK).is_ok())?.canonicalize().ok()
}

/// It blocks.
fn installation(program: &Path) -> Vec<PathBuf> {
    let prefix = program.ancestors().nth(2).unwrap_or(Path::new("/"));
    system_paths(IN_PREFIX.iter().map(|folder| prefix.join(folder)).chain([program.to_owned()]))
}
