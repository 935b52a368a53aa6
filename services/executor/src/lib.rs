//! Owns zygotes, sandboxes and workspace files.
//!
//! An execution arrives through [`service`], waits for a slot in [`run`], takes a sandbox from a [`pool`] and leaves
//! its events in the [`registry`] until a gateway has stored them.

mod aliases;
mod boot;
mod builds;
mod caches;
mod disk;
mod error;
mod events;
mod fetch;
mod interpreter;
mod job;
mod memory;
mod outcome;
mod output;
mod pool;
mod profile;
mod registry;
mod removal;
mod report;
mod run;
mod runtime_files;
mod service;
mod variables;
mod walk;
mod watch;
mod workspace;

use std::{path::PathBuf, sync::Arc, time::Duration};

use coilpen_proto::{Link, MAX_INTERNAL_MESSAGE_BYTES, internal::executor_service_server::ExecutorServiceServer};
use coilpen_sandbox::{Host, Wishes};
pub use error::Error;
use tokio::sync::Semaphore;
use tokio_util::task::TaskTracker;
use tonic::service::Routes;

use crate::{
    boot::Boot, builds::Builds, disk::Disk, error::blocking, memory::Memory, registry::Registry, workspace::Workspaces,
};

/// How long a stopping executor waits for gateways to store the last outcomes.
const COLLECTION_PATIENCE: Duration = Duration::from_secs(2);

/// An executor's settings.
#[derive(Clone, Debug)]
pub struct Config {
    /// For the executor's own files. Several processes may share it.
    pub data_dir: PathBuf,
    /// Where builds are kept. One that is not there is fetched from env-manager.
    pub builds_dir: PathBuf,
    /// The volume with every workspace.
    pub workspaces_dir: PathBuf,
    /// How sandboxes are to be confined.
    pub isolation: Wishes,
    /// The idle sandboxes kept ready for each zygote.
    pub pool_size: usize,
    /// The most executions that run at once. The rest wait their turn.
    pub max_running: usize,
    /// What zygotes load ahead of time.
    pub preload: Preload,
    /// The memory that all running code may hold together, in place of whatever the machine can spare.
    pub memory_budget: Option<u64>,
    /// The bytes to keep free on the workspaces' volume, in place of a share of its size.
    pub disk_reserve: Option<u64>,
}

/// Whether zygotes load libraries ahead of the code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Preload {
    /// Worth it for a server: seconds at the start, and milliseconds for each run.
    Libraries,
    /// Quicker for a single run, which imports only what it needs.
    Nothing,
}

/// What the service and its running executions share.
struct Shared {
    host: Host,
    boot: Boot,
    builds: Builds,
    workspaces: Workspaces,
    disk: Disk,
    memory: Memory,
    registry: Registry,
    slots: Semaphore,
    tasks: TaskTracker,
}

/// A running executor.
pub struct Executor(Arc<Shared>);

impl Executor {
    /// Probes the host, and fails if it cannot confine code.
    pub async fn start(config: Config, env_manager: Link) -> Result<Self, Error> {
        let host = Host::probe(&config.isolation).await?;
        let (disk, memory) = (Disk::new(config.disk_reserve), Memory::new(config.memory_budget));
        let slots = Semaphore::new(config.max_running.clamp(1, Semaphore::MAX_PERMITS));
        let (boot, workspaces, builds) = blocking(move || {
            let boot = Boot::begin(&config.data_dir)?;
            let workspaces = Workspaces::open(&config.workspaces_dir, boot.folder(), host)?;
            let builds = Builds::open(&config, host, boot.folder(), env_manager)?;
            Ok((boot, workspaces, builds))
        })
        .await?;
        tracing::info!(tier = %host.tier, landlock_abi = host.landlock_abi, boot = boot.id(), "executor started");
        let (registry, tasks) = (Registry::default(), TaskTracker::new());
        Ok(Self(Arc::new(Shared { host, boot, builds, workspaces, disk, memory, registry, slots, tasks })))
    }

    /// The `ExecutorService`.
    pub fn routes(&self) -> Routes {
        let server = ExecutorServiceServer::new(service::Service(self.0.clone()));
        Routes::new(server.max_decoding_message_size(MAX_INTERNAL_MESSAGE_BYTES))
    }

    /// Takes no more work, gives what is running `grace` to finish, and stops the rest.
    pub async fn drain(&self, grace: Duration) {
        let Shared { registry, tasks, builds, boot, .. } = &*self.0;
        registry.close();
        tasks.close();
        if tokio::time::timeout(grace, tasks.wait()).await.is_err() {
            registry.stop_all();
            tasks.wait().await;
        }
        if tokio::time::timeout(COLLECTION_PATIENCE, registry.emptied()).await.is_err() {
            tracing::warn!("stopping with outcomes that no gateway has stored");
        }
        builds.close();
        boot.end().await;
    }
}
