//! The shorthands that stand for a sandbox's paths in responses.

use std::path::Path;

use coilpen_proto::internal::PathAlias;
use coilpen_sandbox::layout;

use crate::interpreter::Interpreter;

pub(crate) const GIT: &str = "BOT_GIT_PATH";
pub(crate) const REPOS: &str = "BOT_REPOS_PATH";
pub(crate) const SCRATCH: &str = "BOT_SCRATCH_PATH";
const PYTHON: &str = "PYTHON_ROOT";

/// Prefixes that hold far more than Python.
const SHARED_PREFIXES: [&str; 3] = ["/", "/usr", "/usr/local"];

fn alias(path: impl AsRef<Path>, shorthand: impl Into<String>) -> PathAlias {
    PathAlias { path: path.as_ref().to_string_lossy().into_owned(), shorthand: shorthand.into() }
}

pub(crate) fn of(interpreter: &Interpreter, environment: &str) -> Vec<PathAlias> {
    let mut aliases = vec![
        alias(layout::GIT, GIT),
        alias(Path::new(layout::GIT).join("repos"), REPOS),
        alias(layout::SCRATCH, SCRATCH),
        alias(layout::BUILD, format!("{PYTHON}/envs/{environment}")),
        alias(layout::RUNTIME, format!("{PYTHON}/runtime")),
    ];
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
        let mut aliases = of(&Interpreter { executable, exec_prefix: prefix.clone(), prefix, library }, "default");
        aliases.retain(|alias| !alias.path.starts_with("/coilpen"));
        aliases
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
