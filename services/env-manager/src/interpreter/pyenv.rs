//! What a pyenv shim's choice of interpreter depends on.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use crate::variables::Variables;

pub struct Shim {
    /// The folder of installed versions.
    pub versions: PathBuf,
    /// The text that chooses among them.
    pub selection: Vec<u8>,
}

impl Shim {
    pub fn recognise(launcher: &Path, variables: &Variables) -> Option<Self> {
        if !launcher.parent()?.ends_with("shims") {
            return None;
        }
        let script = fs::read_to_string(launcher).ok()?;
        let root = script.lines().find_map(|line| line.strip_prefix("export PYENV_ROOT="))?;
        let root = Path::new(root.trim_matches(['"', '\'']));
        Some(Self { versions: root.join("versions").canonicalize().ok()?, selection: selection(root, variables)? })
    }
}

/// pyenv's own order: the variable, the nearest `.python-version`, then the global file.
fn selection(root: &Path, variables: &Variables) -> Option<Vec<u8>> {
    if let Some(version) = variables.get("PYENV_VERSION") {
        return Some(version.as_encoded_bytes().to_vec());
    }
    // A shell climbs from PWD, which may pass through a link, if that is where it stands.
    let physical = env::current_dir().ok()?;
    let logical = variables.get("PWD").map(Path::new).filter(|pwd| pwd.canonicalize().is_ok_and(|it| it == physical));
    let starts = variables.get("PYENV_DIR").map(Path::new).into_iter().chain([logical.unwrap_or(&physical)]);
    let local = starts.flat_map(Path::ancestors).map(|folder| folder.join(".python-version"));
    local.chain([root.join("version")]).find_map(|file| fs::read(file).ok())
}
