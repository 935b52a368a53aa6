//! The top-level names that `import` can find with a build.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::{
    Error,
    confinement::{Confinement, Step},
    error::OnPath,
    interpreter::Interpreter,
    staging::Staging,
    tree,
};

const LIST: &str = include_str!("../python/list_modules.py");
/// They travel in one message, with the rest of a build's description.
const MOST_BYTES: usize = 1 << 20;

/// What `list_modules.py` writes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Modules {
    pub names: Vec<String>,
    pub incomplete: bool,
}

impl Modules {
    /// A build whose files defeat the search still serves, with no names known.
    pub async fn list(
        site_packages: &Path,
        interpreter: &Interpreter,
        confinement: &Confinement,
        staging: &Staging,
    ) -> Result<Self, Error> {
        let unknown = Self { names: Vec::new(), incomplete: true };
        let folder = staging.step_folder()?;
        let output = folder.join("modules.json");
        let mut command = interpreter.script(LIST);
        command.extend([site_packages.into(), output.clone().into()]);
        let step = Step { command, folder, readable: vec![site_packages.into()], ..Step::default() };
        match confinement.run("list the build's modules", step, |_| ()).await {
            Err(error @ Error::Program { .. }) => {
                tracing::warn!(%error, "a build's modules are unknown");
                return Ok(unknown);
            }
            other => other?,
        }
        let text = tree::read_text(&output).on("read", &output)?;
        if text.len() > MOST_BYTES { Ok(unknown) } else { serde_json::from_str(&text).on("read", &output) }
    }
}
