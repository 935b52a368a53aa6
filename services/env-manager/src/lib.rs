//! Turns requirements into locked, immutable builds.
//!
//! All the work is blocking code on a thread of its own: `builder` has its steps in order. `job` lets callers share
//! that thread's progress, and `service` is the gRPC front.

mod archive;
mod builder;
mod builds;
mod bytecode;
mod digest;
mod error;
mod interpreter;
mod job;
mod lock;
mod modules;
mod requirement;
mod service;
mod staging;
mod tether;
mod uv;
mod variables;

use std::{
    ffi::OsString,
    path::{self, PathBuf},
    sync::Arc,
};

use coilpen_proto::{MAX_INTERNAL_MESSAGE_BYTES, internal::build_service_server::BuildServiceServer};
use tonic::service::Routes;

pub use crate::error::Error;
use crate::{
    builder::Builder, builds::Builds, error::OnPath, requirement::Requirement, service::Service, variables::Variables,
};

/// What the `default` environment holds unless the operator says otherwise.
pub const DEFAULT_REQUIREMENTS: &[&str] = &[
    "pandas",
    "numpy",
    "scipy",
    "scikit-learn",
    "matplotlib",
    "seaborn",
    "plotly",
    "requests",
    "beautifulsoup4",
    "openpyxl",
    "pyarrow",
    // Slim hosts have no time zone database of their own.
    "tzdata",
];

/// Where the service keeps things, and what it builds with.
#[derive(Clone, Debug)]
pub struct Config {
    /// Holds uv, if it had to be installed, and uv's cache.
    pub data_dir: PathBuf,
    /// Holds the builds. Several processes may share it.
    pub builds_dir: PathBuf,
    /// The interpreter, as a path or a name on `PATH`. The default is `python3`.
    pub python: Option<PathBuf>,
    /// The uv to use. The default is the one on `PATH`, or else a pinned one, installed on first need.
    pub uv: Option<PathBuf>,
    /// What the `default` environment holds.
    pub default_requirements: Vec<String>,
}

/// The env-manager service.
#[derive(Clone, Debug)]
pub struct EnvManager {
    service: Arc<Service>,
}

impl EnvManager {
    /// Checks the configuration. It builds nothing and starts no process.
    pub fn open(config: Config) -> Result<Self, Error> {
        Self::open_with_variables(config, std::env::vars_os())
    }

    /// Like [`open`](Self::open), with `variables` in place of this process's environment variables. They decide where
    /// programs are looked for, and which package index is used.
    pub fn open_with_variables(
        config: Config,
        variables: impl IntoIterator<Item = (OsString, OsString)>,
    ) -> Result<Self, Error> {
        let requirements = config.default_requirements.iter().map(|text| Requirement::parse(text));
        let builder = Builder {
            default_requirements: requirements.collect::<Result<_, _>>()?,
            data_dir: path::absolute(&config.data_dir).on("find the data folder", &config.data_dir)?,
            builds: Builds::open(&config.builds_dir)?,
            python: config.python.unwrap_or_else(|| "python3".into()),
            uv: config.uv,
            variables: Variables::new(variables),
        };
        Ok(Self { service: Arc::new(Service::new(builder)) })
    }

    /// The routes of `BuildService`.
    pub fn routes(&self) -> Routes {
        let server = BuildServiceServer::from_arc(Arc::clone(&self.service));
        Routes::new(server.max_decoding_message_size(MAX_INTERNAL_MESSAGE_BYTES))
    }
}
