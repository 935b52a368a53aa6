//! Resolves and installs one order's packages with uv.
//!
//! For wheels from the operator's indexes uv runs on the host, where it executes nothing that it fetches. With a
//! private index or source builds it runs confined, and all that it can reach is the `relay`.

use std::{
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
};

use pep508_rs::MarkerEnvironment;
use tokio::sync::{OnceCell, mpsc};

use crate::{
    Error, Fault,
    builder::Builder,
    caches::Cache,
    confinement::{Confinement, Step},
    error::OnPath,
    interpreter::Interpreter,
    job::Progress,
    lock::{Lock, LockFile},
    order::Order,
    relay::{self, OperatorsIndexes, Reach, Relay},
    staging::Staging,
    tree,
    uv::{Place, USUAL_OPTIONS, Uv},
};

/// The beginnings of the lines of uv's output that are worth showing.
const PROGRESS_LINES: &[&str] = &["Downloading ", "Building ", "Built ", "Installed "];
/// The only variables of the operator's that a confined uv gets.
const PASSED_ON: &[&str] = &["UV_HTTP_TIMEOUT", "UV_HTTP_RETRIES", "UV_NO_WRAP"];
/// uv's exit code does not tell an index that is down from other failures, so its words must.
const SIGNS_OF_AN_OUTAGE: &[&str] =
    &["Failed to fetch", "Request failed after", "error sending request", "could not be queried", "network timeout"];

pub struct Installer<'a> {
    pub builder: &'a Builder,
    pub order: &'a Order,
    pub interpreter: &'a Interpreter,
    pub markers: &'a MarkerEnvironment,
    pub confinement: &'a Confinement,
    pub staging: &'a Staging,
    pub cache: &'a Cache,
    pub progress: &'a Progress,
    /// Made on first use, since a build that is empty or exists needs no uv.
    pub tools: OnceCell<(Uv, Option<Relay>)>,
}

impl Installer<'_> {
    /// Pins the requirements and all that they need. `previous` is preferred, and `held` is binding.
    pub async fn resolve(&self, requirements: &[String], previous: &Lock, held: &[String]) -> Result<Lock, Error> {
        let folder = self.staging.step_folder()?;
        // On the command line, the constraints would replace any that the operator has set.
        let input = write(&folder, "requirements.in", format!("-c held.txt\n{}", requirements.join("\n")))?;
        write(&folder, "held.txt", held.join("\n"))?;
        let output = write(&folder, "requirements.txt", previous.to_string())?;
        let options = ["compile", "--generate-hashes", "--no-upgrade", "--quiet", "--output-file"].map(OsString::from);
        let arguments = options.into_iter().chain([output.clone().into(), input.into()]).collect();
        self.pip("resolve the requirements", arguments, folder, None).await?;

        let unusable =
            |cause: String| Fault::BuildFailed.because(format!("the resolver's answer is unusable: {cause}"));
        let text = tree::read_text(&output).map_err(|error| unusable(error.to_string()))?;
        // The operator's settings can make uv name the indexes.
        let pins: Vec<_> = text.lines().filter(|line| !line.starts_with('-')).collect();
        LockFile::parse(&pins.join("\n"))
            .and_then(|file| file.for_python(self.markers))
            .map_err(|it| unusable(it.to_string()))
    }

    /// Installs exactly the files that a lock allows.
    pub async fn install(&self, lock: &Lock, target: &Path) -> Result<(), Error> {
        let folder = self.staging.step_folder()?;
        let input = write(&folder, "requirements.txt", lock.to_string())?;
        // A link would share its contents and permissions with the cache, which may change or go.
        let options =
            ["install", "--require-hashes", "--no-deps", "--link-mode=copy", "--no-compile-bytecode", "--target"];
        let arguments =
            options.map(OsString::from).into_iter().chain([target.into(), "-r".into(), input.into()]).collect();
        self.pip("install the packages", arguments, folder, Some(target)).await
    }

    async fn pip(
        &self,
        action: &'static str,
        arguments: Vec<OsString>,
        folder: PathBuf,
        target: Option<&Path>,
    ) -> Result<(), Error> {
        let on_line = |line: &str| {
            if PROGRESS_LINES.iter().any(|start| line.trim_start().starts_with(start)) {
                self.progress.say(line.trim_start());
            }
        };
        let (uv, relay) = self.tools.get_or_try_init(|| self.prepare()).await?;
        let Some(relay) = relay else {
            return uv.pip(action, arguments, on_line).await.map_err(|error| unsolved(outage(error)));
        };
        let (sender, connections) = mpsc::channel(relay::MOST_CONNECTIONS);
        let passed_on =
            PASSED_ON.iter().filter_map(|&name| Some((name.into(), uv.variables().get(name)?.to_str()?.into())));
        let step = Step {
            command: self.confined_command(uv, arguments),
            folder,
            readable: vec![uv.program.clone()],
            writable: target.into_iter().chain([self.cache.files.as_path()]).map(Into::into).collect(),
            variables: passed_on.collect(),
            connections: Some(sender),
        };
        relay.serve_during(connections, self.confinement.run(action, step, on_line)).await.map_err(unsolved)
    }

    fn confined_command(&self, uv: &Uv, arguments: Vec<OsString>) -> Vec<OsString> {
        let mut command = [vec![uv.program.clone().into(), "pip".into()], arguments].concat();
        // A source package's `tool.uv.sources` could name a path or a URL.
        let options = ["--no-config", "--no-sources", "--default-index", relay::INDEX_URL];
        command.extend(USUAL_OPTIONS.into_iter().chain(options).map(OsString::from));
        command.extend(["--python".into(), self.interpreter.executable.clone().into()]);
        command.extend(["--cache-dir".into(), self.cache.files.clone().into()]);
        command.extend((!self.order.allows_source_builds).then(|| "--only-binary=:all:".into()));
        command
    }

    async fn prepare(&self) -> Result<(Uv, Option<Relay>), Error> {
        let Self { builder, order, interpreter, progress, .. } = self;
        if order.owner().is_none() {
            return Ok((builder.find_uv(Place::Host, self.cache, interpreter, progress).await?, None));
        }
        // The host's uv believes what a cache says about an interpreter, so it must never see a tenant's.
        let shared = builder.caches.open(None)?;
        let uv = builder.find_uv(Place::Sandbox, &shared, interpreter, progress).await?;
        let falls_back = order.index.as_ref().is_none_or(|index| index.falls_back);
        let operators = if falls_back { uv.indexes().await? } else { OperatorsIndexes::default() };
        let reach =
            Reach { config: builder.egress.clone(), rules: order.network.clone(), progress: Progress::clone(progress) };
        let relay = Relay::new(
            order.index.as_ref().map(|index| (index, reach)),
            operators,
            order.rules.clone(),
            uv.variables(),
        )?;
        Ok((uv, Some(relay)))
    }
}

fn write(folder: &Path, name: &str, text: String) -> Result<PathBuf, Error> {
    let path = folder.join(name);
    fs::write(&path, text).on("write", &path)?;
    Ok(path)
}

fn outage(error: Error) -> Error {
    refile(error, SIGNS_OF_AN_OUTAGE, Fault::IndexUnavailable)
}

fn unsolved(error: Error) -> Error {
    refile(error, &["No solution found", "URL dependenc"], Fault::Unresolvable)
}

fn refile(error: Error, signs: &[&str], fault: Fault) -> Error {
    match &error {
        Error::Program { output, .. } if signs.iter().any(|sign| output.contains(sign)) => {
            fault.because(error.to_string())
        }
        _ => error,
    }
}
