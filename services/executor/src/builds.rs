//! The builds that this executor has met, each with its zygotes.

use std::{
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
};

use coilpen_proto::{
    Link,
    internal::{GetBuildRequest, Run, build_service_client::BuildServiceClient},
};
use coilpen_sandbox::{Host, Jail, Launch, layout};
use tokio::sync::OnceCell;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::{
    Config, Preload, aliases, caches,
    error::{Error, OnPath, Result, blocking},
    fetch,
    interpreter::Interpreter,
    pool::{Pool, Recipe},
    profile::{self, Profile},
    runtime_files, variables,
};

pub(crate) struct Builds {
    env_manager: BuildServiceClient<Link>,
    site: Arc<Site>,
    known: Mutex<HashMap<String, Arc<OnceCell<Arc<Build>>>>>,
    _stop_on_drop: DropGuard,
}

/// What is the same for every build.
struct Site {
    config: Config,
    host: Host,
    runtime: PathBuf,
    boot_folder: PathBuf,
    stop: CancellationToken,
}

/// A build that is on this executor.
pub(crate) struct Build {
    pub paths: aliases::Paths,
    caches: PathBuf,
    preload: Preload,
    /// By profile. One that would load no more than the profile before it shares that one's pool.
    pools: Vec<Arc<Pool>>,
}

impl Builds {
    /// It blocks.
    pub fn open(config: &Config, host: Host, boot_folder: PathBuf, env_manager: Link) -> Result<Self> {
        let mut config = config.clone();
        for folder in [&mut config.data_dir, &mut config.builds_dir, &mut config.workspaces_dir] {
            *folder = fs::create_dir_all(&folder).and_then(|()| folder.canonicalize()).on("create", &folder)?;
        }
        let (runtime, stop) = (runtime_files::unpack(&config.data_dir)?, CancellationToken::new());
        Ok(Self {
            env_manager: BuildServiceClient::new(env_manager),
            known: Mutex::default(),
            _stop_on_drop: stop.clone().drop_guard(),
            site: Arc::new(Site { config, host, runtime, boot_folder, stop }),
        })
    }

    /// The build with this digest, fetched if need be. Callers that arrive meanwhile share the work.
    pub async fn get(&self, digest: &str) -> Result<Arc<Build>> {
        if digest.len() != 64 || !digest.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Err(Error::Other(format!("{digest:.80?} is not a build's digest")));
        }
        let cell = self.known.lock().unwrap_or_else(PoisonError::into_inner).entry(digest.into()).or_default().clone();
        cell.get_or_try_init(|| self.load(digest)).await.cloned()
    }

    async fn load(&self, digest: &str) -> Result<Arc<Build>> {
        let mut client = self.env_manager.clone();
        let described = client.get_build(GetBuildRequest { digest: digest.into() }).await?.into_inner();
        let interpreter = Interpreter::describe(&described.build.unwrap_or_default(), &self.site.runtime).await?;
        let folder = fetch::local_copy(client, &self.site.config.builds_dir, digest).await?;
        let (site, caches) = (self.site.clone(), self.site.config.data_dir.join("caches").join(digest));
        blocking(move || site.assemble(interpreter, &folder, caches).map(Arc::new)).await
    }

    /// Ends every zygote and idle sandbox.
    pub fn close(&self) {
        self.site.stop.cancel();
    }
}

impl Site {
    fn assemble(&self, interpreter: Interpreter, folder: &Path, caches: PathBuf) -> Result<Build> {
        fs::create_dir_all(&caches).on("create", &caches).and_then(|()| runtime_files::share(&caches))?;
        let system = interpreter.visible_paths(self.host.tier);
        self.refuse_to_expose_data(&system)?;
        let placed = [(folder, layout::BUILD), (&self.runtime, layout::RUNTIME), (&caches, layout::CACHES)];
        let [build, runtime, caches_inside] = placed.map(|(on_host, at)| self.host.inside(on_host, at));
        let jail = Jail {
            system,
            placed: placed.map(|(on_host, at)| (on_host.into(), at.into())).into(),
            workspace_roots: vec![self.config.workspaces_dir.clone(), self.boot_folder.clone()],
            writable: Vec::new(),
        };

        let site_packages = build.join("site-packages");
        let paths = [runtime.join("coilpen_runtime/__main__.py"), site_packages.clone(), caches_inside];
        // Unbuffered, so that what was printed survives a kill.
        let mut arguments = ["-I", "-S", "-B", "-u", "-X", "utf8"].map(String::from).to_vec();
        arguments.extend(paths.map(|path| path.to_string_lossy().into_owned()));

        let mut pools: Vec<Arc<Pool>> = Vec::new();
        let mut loaded = None;
        for profile in Profile::ALL {
            let modules = profile.modules(&folder.join("site-packages"));
            let home = self.boot_folder.join(format!("zygote-{}", uuid::Uuid::new_v4().simple()));
            fs::create_dir(&home).on("create", &home)?;
            let launch = Launch {
                jail: jail.clone(),
                executable: interpreter.executable.clone(),
                arguments: [arguments.as_slice(), &modules].concat(),
                environment: variables::of_zygote(&self.host.inside(&home, layout::HOME), &site_packages),
            };
            let recipe = Recipe { host: self.host, profile, launch, caches: caches.clone() };
            let same = pools.last().filter(|_| loaded.as_ref() == Some(&modules)).cloned();
            pools.push(same.unwrap_or_else(|| Pool::new(recipe, self.config.pool_size, self.stop.clone())));
            loaded = Some(modules);
        }
        Ok(Build { paths: aliases::Paths { interpreter, build, runtime }, caches, preload: self.config.preload, pools })
    }

    fn refuse_to_expose_data(&self, visible: &[PathBuf]) -> Result<()> {
        for private in [&self.config.data_dir, &self.config.workspaces_dir] {
            if let Some(shown) = visible.iter().find(|shown| private.starts_with(shown)) {
                let (private, shown) = (private.display(), shown.display());
                return Err(Error::Other(format!("{private} is inside {shown}, which sandboxes can read; move it")));
            }
        }
        Ok(())
    }
}

impl Build {
    fn pool(&self, profile: Profile) -> &Arc<Pool> {
        &self.pools[profile as usize]
    }

    /// Starts the zygotes and waits for them. Only the light one must succeed: any run can be served by it.
    pub async fn warm(&self) -> Result<()> {
        if self.preload == Preload::Libraries {
            futures_util::future::join_all(self.pools.iter().map(Pool::zygote)).await;
        }
        self.pool(Profile::Light).zygote().await.map(drop)
    }

    /// The pool to take this run's sandbox from.
    pub async fn pool_for(&self, run: &Run) -> Arc<Pool> {
        let imports = || run.imports.iter().chain(&run.preloaded_names);
        let best = self.pool(Profile::for_imports(imports()));
        if self.preload == Preload::Libraries {
            best.start();
        }
        // Importing for itself is quicker for a run than waiting while a zygote loads everything. The exception is the
        // first chart, whose search for fonts is then made once and outside any run's timeout.
        if best.is_ready() || (profile::draws(imports()) && !self.has_fonts().await && best.zygote().await.is_ok()) {
            best.clone()
        } else {
            self.pool(Profile::Light).clone()
        }
    }

    async fn has_fonts(&self) -> bool {
        let folder = self.caches.clone();
        blocking(move || Ok(caches::has_fonts(&folder))).await.unwrap_or(false)
    }
}
