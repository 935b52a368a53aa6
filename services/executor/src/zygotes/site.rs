//! How a zygote is laid out on this executor: what it may read, and how it is started.

use std::{
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
};

use coilpen_sandbox::{Host, Jail, Launch, Tenure, layout};
use tokio::sync::{Notify, Semaphore};
use tokio_util::sync::CancellationToken;

use super::variables;
use crate::{
    Config, aliases,
    builds::Build,
    error::{Error, OnPath, Result},
    runtime_files,
    workspace::Workspaces,
};

/// The budget cannot count a zygote until it has loaded, so a tenant has only this many that are loading.
const LOADING_AT_ONCE: usize = 2;

/// What is the same for every zygote.
pub(crate) struct Site {
    /// With its folders resolved.
    pub config: Config,
    pub host: Host,
    pub runtime: PathBuf,
    pub workspaces: Arc<Workspaces>,
    pub stop: CancellationToken,
    pub zygote_started: Arc<Notify>,
    /// By tenant.
    pub loading: Mutex<HashMap<String, Arc<Semaphore>>>,
}

/// What is the same for every zygote of one family.
pub(super) struct Layout {
    pub paths: aliases::Paths,
    /// Where the files that its zygotes offer are kept.
    pub caches: PathBuf,
    /// For a zygote that loads nothing.
    pub launch: Launch,
    /// Shared by all the families of a tenant.
    pub loading: Arc<Semaphore>,
}

impl Site {
    pub(super) fn caches(&self) -> PathBuf {
        self.config.data_dir.join("caches")
    }

    /// With no `tenant`, the zygotes serve all. It blocks.
    pub(super) fn layout(&self, build: &Build, layer: Option<&Build>, tenant: Option<&str>) -> Result<Layout> {
        let reach = self.workspaces.reach_of_zygote(tenant)?;
        let suffix = if layer.is_some() { "-sessions" } else { "" };
        let caches = self.caches().join(&build.described.digest).join(format!("{}{suffix}", reach.name));
        fs::create_dir_all(&caches).on("create", &caches).and_then(|()| runtime_files::share(&caches))?;
        let system = build.interpreter.visible_paths(self.host.tier);
        self.refuse_to_expose_data(&system)?;

        let placed: [(&Path, _); 3] =
            [(&build.folder, layout::BUILD), (&self.runtime, layout::RUNTIME), (&caches, layout::CACHES)];
        let [build_inside, runtime, caches_inside] = placed.map(|(on_host, at)| self.host.inside(on_host, at));
        let placed = placed.into_iter().chain(layer.map(|layer| (layer.folder.as_path(), layout::LAYER)));
        let placed = placed.map(|(on_host, at)| (on_host.into(), at.into())).collect();
        let jail = Jail { system, placed, workspace_roots: reach.roots, writable: Vec::new() };

        let site_packages = build_inside.join("site-packages");
        let layer = layer.map(|layer| self.host.inside(&layer.folder, layout::LAYER).join("site-packages"));
        let paths = [
            runtime.join("coilpen_runtime/__main__.py"),
            site_packages.clone(),
            caches_inside.clone(),
            layer.clone().unwrap_or_default(),
        ];
        // Unbuffered, so that what was printed survives a kill.
        let mut arguments = ["-I", "-S", "-B", "-u", "-X", "utf8"].map(String::from).to_vec();
        arguments.extend(paths.map(|path| path.to_string_lossy().into_owned()));

        // One for each build, since matplotlib keeps the paths of the build's fonts there.
        let home = reach.homes.join(format!("zygote-{}{suffix}", build.described.digest));
        fs::create_dir_all(&home).on("create", &home)?;
        let mut environment = variables::of_zygote(&self.host.inside(&home, layout::HOME), &site_packages);
        if let Some(layer) = &layer {
            link_interpreter(&caches.join("bin"), &build.interpreter.executable)?;
            environment.retain(|(name, _)| name != "PATH");
            environment.extend(variables::for_programs(&caches_inside.join("bin"), [&site_packages, &runtime, layer]));
        }
        let session_home = jail.scratch_for(Tenure::Session);
        let launch = Launch { jail, executable: build.interpreter.executable.clone(), arguments, environment };
        let paths = aliases::Paths {
            interpreter: build.interpreter.clone(),
            build: build_inside,
            runtime,
            layer,
            session_home,
        };
        let mut loading = self.loading.lock().unwrap_or_else(PoisonError::into_inner);
        let loading = loading.entry(reach.name).or_insert_with(|| Arc::new(Semaphore::new(LOADING_AT_ONCE))).clone();
        Ok(Layout { paths, caches, launch, loading })
    }

    fn refuse_to_expose_data(&self, visible: &[PathBuf]) -> Result<()> {
        for private in [&self.config.data_dir, &self.config.workspaces_dir, &self.config.builds_dir] {
            if let Some(shown) = visible.iter().find(|shown| private.starts_with(shown)) {
                let (private, shown) = (private.display(), shown.display());
                return Err(Error::Other(format!("{private} is inside {shown}, which sandboxes can read; move it")));
            }
        }
        Ok(())
    }
}

/// Makes `python` mean the build's interpreter to a session's shell commands.
fn link_interpreter(folder: &Path, executable: &Path) -> Result<()> {
    fs::create_dir_all(folder).on("create", folder).and_then(|()| runtime_files::share(folder))?;
    for link in ["python", "python3"].map(|name| folder.join(name)) {
        match std::os::unix::fs::symlink(executable, &link) {
            Err(error) if error.kind() == std::io::ErrorKind::AlreadyExists => {}
            linked => linked.on("create", &link)?,
        }
    }
    Ok(())
}
