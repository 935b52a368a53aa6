//! The top-level names that `import` can find with a build.
//!
//! They are kept in a note and not in the manifest, since a published build never changes and older ones lack them.

use serde::{Deserialize, Serialize};

use crate::{
    Error,
    builds::{Builds, Manifest, SITE_PACKAGES},
    digest::Digest,
    error::OnPath,
    variables::Variables,
};

const LIST: &str = include_str!("../python/list_modules.py");

/// What `list_modules.py` prints.
#[derive(Debug, Serialize, Deserialize)]
pub struct Modules {
    pub names: Vec<String>,
    pub incomplete: bool,
}

impl Modules {
    /// Starts the interpreter once for each build. A build that cannot be listed still serves, with no names known.
    pub fn of(manifest: &Manifest, builds: &Builds, variables: &Variables) -> Self {
        let note = builds.note("modules", &Digest::of([manifest.digest.as_str(), LIST]));
        if let Some(modules) = note.read() {
            return modules;
        }
        match list(manifest, builds, variables) {
            Ok(modules) => {
                if let Err(error) = note.write(&modules) {
                    tracing::debug!(%error, "cannot remember a build's modules");
                }
                modules
            }
            Err(error) => {
                tracing::warn!(build = %manifest.digest, %error, "a build's modules are unknown");
                Self { names: Vec::new(), incomplete: true }
            }
        }
    }
}

fn list(manifest: &Manifest, builds: &Builds, variables: &Variables) -> Result<Modules, Error> {
    let (python, site_packages) =
        (&manifest.interpreter.executable, builds.folder(&manifest.digest).join(SITE_PACKAGES));
    let output =
        variables.command(python).args(["-I", "-S", "-c", LIST]).arg(site_packages).output().on("run", python)?;
    serde_json::from_slice(&output.stdout).map_err(|_| Error::Program {
        action: "list the build's modules",
        output: String::from_utf8_lossy(&output.stderr).into_owned(),
    })
}
