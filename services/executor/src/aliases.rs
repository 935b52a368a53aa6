//! The shorthands that stand for a sandbox's paths in responses.

use std::path::{Path, PathBuf};

use coilpen_proto::internal::PathAlias;
use coilpen_sandbox::{Host, Workspace, layout};

use crate::interpreter::Interpreter;

pub(crate) const GIT: &str = "BOT_GIT_PATH";
pub(crate) const REPOS: &str = "BOT_REPOS_PATH";
pub(crate) const SCRATCH: &str = "BOT_SCRATCH_PATH";
pub(crate) const MISSION: &str = "GENESIS_MISSION_REPO_PATH";
pub(crate) const HOME: &str = "~";
const PYTHON: &str = "PYTHON_ROOT";

/// Prefixes that hold far more than Python.
const SHARED_PREFIXES: [&str; 3] = ["/", "/usr", "/usr/local"];

fn alias(path: impl AsRef<Path>, shorthand: impl Into<String>) -> PathAlias {
    PathAlias { path: path.as_ref().to_string_lossy().into_owned(), shorthand: shorthand.into() }
}

/// Where a sandbox finds what is the same for every run of a build.
pub(crate) struct Paths {
    pub interpreter: Interpreter,
    pub build: PathBuf,
    pub runtime: PathBuf,
    /// The packages beneath the build, for sessions.
    pub layer: Option<PathBuf>,
    /// Where a session that has a root of its own finds its scratch folder.
    pub session_home: &'static str,
}

pub(crate) fn of(host: &Host, paths: &Paths, workspace: &Workspace, environment: &str) -> Vec<PathAlias> {
    let git = host.inside(&workspace.git, layout::GIT);
    let scratch = if paths.layer.is_some() { paths.session_home } else { layout::SCRATCH };
    let mut aliases = vec![
        alias(&git, GIT),
        alias(git.join("repos"), REPOS),
        alias(host.inside(&workspace.scratch, scratch), SCRATCH),
        alias(workspace.home.as_deref().unwrap_or(Path::new(layout::HOME)), HOME),
        alias(&paths.build, format!("{PYTHON}/envs/{environment}")),
        alias(&paths.runtime, format!("{PYTHON}/runtime")),
    ];
    let mission = workspace.mission.iter().map(|(top, path)| host.inside(&top.join(path), layout::MISSION));
    aliases.extend(mission.map(|path| alias(path, MISSION)));
    aliases.extend(paths.layer.iter().map(|layer| alias(layer, format!("{PYTHON}/layer"))));
    aliases.extend(of_interpreter(&paths.interpreter));
    aliases
}

fn of_interpreter(interpreter: &Interpreter) -> Vec<PathAlias> {
    let mut aliases = Vec::new();
    let Interpreter { prefix, library, executable, .. } = interpreter;
    if SHARED_PREFIXES.iter().any(|shared| prefix == Path::new(shared)) {
        for path in library.iter().chain([executable]) {
            aliases.extend(path.strip_prefix(prefix).map(|part| alias(path, format!("{PYTHON}/{}", part.display()))));
        }
    } else {
        aliases.push(alias(prefix, PYTHON));
    }
    aliases
}

#[cfg(test)]
mod tests {
    use super::*;

    fn interpreters_aliases(prefix: &str) -> Vec<PathAlias> {
        let prefix = Path::new(prefix).to_owned();
        let (executable, library) = (prefix.join("bin/python3"), vec![prefix.join("lib/python3.12")]);
        of_interpreter(&Interpreter { executable, exec_prefix: prefix.clone(), prefix, library })
    }

    #[test]
    fn a_prefix_of_its_own_becomes_python_root() {
        assert_eq!(interpreters_aliases("/opt/python"), [alias("/opt/python", "PYTHON_ROOT")]);
    }

    #[test]
    fn under_usr_only_pythons_own_files_do() {
        let library = alias("/usr/lib/python3.12", "PYTHON_ROOT/lib/python3.12");
        assert_eq!(interpreters_aliases("/usr"), [library, alias("/usr/bin/python3", "PYTHON_ROOT/bin/python3")]);
    }
}
