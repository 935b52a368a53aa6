//! The steps from requirements to a published build.

use std::{collections::BTreeSet, fs, path::PathBuf, time::Instant};

use crate::{
    Error,
    builds::{Builds, LOCK, MANIFEST, Manifest, SITE_PACKAGES},
    bytecode,
    digest::Digest,
    error::OnPath,
    interpreter::Interpreter,
    job::Progress,
    lock::Lock,
    requirement::Requirement,
    staging::Staging,
    uv::Uv,
    variables::Variables,
};

/// Part of every digest. Change it when the same lock would give different files.
const LAYOUT: &str = "1";

#[derive(Debug)]
pub struct Builder {
    pub data_dir: PathBuf,
    pub builds: Builds,
    pub python: PathBuf,
    pub uv: Option<PathBuf>,
    pub default_requirements: BTreeSet<Requirement>,
    pub variables: Variables,
}

impl Builder {
    /// The `default` build. Once it exists this only reads a few small files, and reports no progress.
    pub fn ensure_default(&self, progress: &Progress) -> Result<Manifest, Error> {
        let interpreter = Interpreter::find(&self.python, &self.variables, &self.builds)?;
        let requirements = self.default_requirements.iter().map(Requirement::as_str);
        let key = Digest::of([LAYOUT, interpreter.digest().as_str()].into_iter().chain(requirements));
        let note = self.builds.note("default", &key);
        let recall = || note.read().map_or(Ok(None), |digest| self.builds.manifest(&digest));
        if let Some(manifest) = recall()? {
            return Ok(manifest);
        }

        let staging = Staging::begin(self.builds.root(), || {
            progress.say(format!("Waiting for another process that is building in {}", self.builds.root().display()));
        })?;
        if let Some(manifest) = recall()? {
            return Ok(manifest);
        }
        let started = Instant::now();
        progress.say(format!(
            "Building the default environment for Python {} ({}); later starts reuse it",
            interpreter.version,
            interpreter.executable.display()
        ));
        let manifest = self.build(&self.default_requirements, interpreter, &staging, progress)?;
        note.write(&manifest.digest)?;
        progress.say(format!("Built the default environment in {:.1} s", started.elapsed().as_secs_f64()));
        Ok(manifest)
    }

    fn build(
        &self,
        requirements: &BTreeSet<Requirement>,
        interpreter: Interpreter,
        staging: &Staging,
        progress: &Progress,
    ) -> Result<Manifest, Error> {
        let uv = if requirements.is_empty() {
            None
        } else {
            Some(Uv::find(self.uv.as_deref(), &self.data_dir, &interpreter, &self.variables, progress)?)
        };
        let lock = uv.as_ref().map_or(Ok(Lock::default()), |uv| uv.resolve(requirements, staging.path(), progress))?;
        let lock_text = lock.to_string();
        let digest = Digest::of([LAYOUT, &lock_text, interpreter.digest().as_str()]);
        if let Some(manifest) = self.builds.manifest(&digest)? {
            progress.say(format!("The build {digest:.12} already has these versions"));
            return Ok(manifest);
        }

        let folder = staging.path().join("build");
        let (site_packages, lock_file) = (folder.join(SITE_PACKAGES), folder.join(LOCK));
        fs::create_dir_all(&site_packages).on("create", &site_packages)?;
        fs::write(&lock_file, lock_text).on("write", &lock_file)?;
        if let Some(uv) = uv {
            uv.install(&lock_file, &site_packages, progress)?;
            progress.say("Compiling bytecode");
            bytecode::compile(&site_packages, &interpreter, &self.variables)?;
        }

        let manifest = Manifest { digest, interpreter, packages: lock.packages() };
        let path = folder.join(MANIFEST);
        fs::write(&path, serde_json::to_vec_pretty(&manifest).on("write", &path)?).on("write", &path)?;
        staging.publish(&folder, &self.builds.folder(&manifest.digest))?;
        Ok(manifest)
    }
}
