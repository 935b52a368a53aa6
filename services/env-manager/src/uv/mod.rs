//! uv on the host, with the operator's settings and credentials. Here it runs no package's code.

mod access;
mod program;

use std::{
    ffi::OsString,
    path::{self, Path, PathBuf},
};

use serde::Deserialize;
use url::Url;

use self::access::Access;
pub use self::program::Place;
use crate::{
    Error, caches::Cache, interpreter::Interpreter, job::Progress, relay::OperatorsIndexes, tether,
    variables::Variables,
};

/// Wherever it runs. The settings of whichever project we were started in have no say.
pub const USUAL_OPTIONS: [&str; 4] = ["--no-python-downloads", "--color=never", "--project", "/"];

pub struct Uv {
    pub program: PathBuf,
    interpreter: Interpreter,
    access: Access,
}

impl Uv {
    /// `folder` is for the pinned uv, if there is no other that can run in that `place`.
    pub async fn find(
        place: Place,
        configured: Option<&Path>,
        folder: &Path,
        cache: &Cache,
        interpreter: &Interpreter,
        variables: &Variables,
        progress: &Progress,
    ) -> Result<Self, Error> {
        let mut access = Access::discover(interpreter, variables).await?;
        if variables.get("UV_CACHE_DIR").is_none() {
            access.variables.set("UV_CACHE_DIR", &cache.files);
        }
        // A URL that is broken over two lines would be only half redacted.
        access.variables.set("UV_NO_WRAP", "1");
        let program = program::find(place, configured, folder, interpreter, variables, progress).await?;
        Ok(Self { program, interpreter: interpreter.clone(), access })
    }

    /// The operator's variables, with what pip's configuration adds.
    pub fn variables(&self) -> &Variables {
        &self.access.variables
    }

    /// Runs `uv pip`, on wheels only.
    pub async fn pip(
        &self,
        action: &'static str,
        arguments: Vec<OsString>,
        on_line: impl FnMut(&str),
    ) -> Result<(), Error> {
        let mut command = [vec!["pip".into()], arguments].concat();
        command.extend(["--only-binary=:all:".into(), "--python".into(), self.interpreter.executable.clone().into()]);
        command.extend(self.access.no_index.then(|| "--no-index".into()));
        self.run(action, command, on_line).await
    }

    async fn run(
        &self,
        action: &'static str,
        arguments: Vec<OsString>,
        on_line: impl FnMut(&str),
    ) -> Result<(), Error> {
        let command = [vec![self.program.clone().into()], arguments, USUAL_OPTIONS.map(OsString::from).into()].concat();
        tether::run(action, &command, &self.interpreter, &self.access.variables, on_line).await
    }

    /// Where uv would look for packages, as it says itself: it has many places for that setting, and a default.
    pub async fn indexes(&self) -> Result<OperatorsIndexes, Error> {
        let arguments = ["compile", "--offline", "--no-header", "--emit-index-url", "--emit-find-links", "-"];
        let (mut indexes, mut last_resort) = (OperatorsIndexes::default(), None);
        let locate =
            |place: &str| Url::parse(place).ok().or_else(|| Url::from_file_path(path::absolute(place).ok()?).ok());
        self.pip("list the operator's indexes", arguments.map(OsString::from).into(), |line| {
            match line.split_once(' ') {
                Some(("--index-url", place)) => last_resort = locate(place),
                Some(("--extra-index-url", place)) => indexes.simple.extend(locate(place)),
                Some(("--find-links", place)) => indexes.flat.extend(locate(place)),
                _ => {}
            }
        })
        .await?;
        indexes.simple.extend(last_resort);
        indexes.simple.retain(|_| !self.access.no_index);
        Ok(indexes)
    }

    /// The ordinary builds of CPython that uv finds installed, newest first.
    pub async fn pythons(&self) -> Result<Vec<PathBuf>, Error> {
        #[derive(Deserialize)]
        struct Found {
            path: PathBuf,
            implementation: String,
            variant: String,
        }
        let arguments = ["python", "list", "--only-installed", "--offline", "--output-format=json"];
        let mut found = Vec::<Found>::new();
        self.run("list the interpreters", arguments.map(OsString::from).into(), |line| {
            found.extend(serde_json::from_str::<Vec<_>>(line).unwrap_or_default());
        })
        .await?;
        Ok(found
            .into_iter()
            .filter(|it| it.implementation == "cpython" && it.variant == "default")
            .map(|it| it.path)
            .collect())
    }
}
