//! Turns requirements into locked, immutable builds.

use std::path::PathBuf;

use tonic::service::Routes;

/// What the `default` environment holds unless the operator says otherwise.
pub const DEFAULT_REQUIREMENTS: &[&str] = &["pandas"];

/// Where the service keeps things, and what it builds with.
#[derive(Clone, Debug)]
pub struct Config {
    /// Holds uv and its cache.
    pub data_dir: PathBuf,
    /// Holds the builds.
    pub builds_dir: PathBuf,
    /// The interpreter. Without one, `python3` on `PATH`.
    pub python: Option<PathBuf>,
    /// The uv to use.
    pub uv: Option<PathBuf>,
    /// What the `default` environment holds.
    pub default_requirements: Vec<String>,
}

/// Why the service could not do something.
#[derive(Debug, thiserror::Error)]
pub enum Error {}

/// The env-manager service.
#[derive(Clone, Debug)]
pub struct EnvManager {}

impl EnvManager {
    /// Checks the configuration. It builds nothing.
    pub fn open(_config: Config) -> Result<Self, Error> {
        Ok(Self {})
    }

    /// The routes of `BuildService`.
    pub fn routes(&self) -> Routes {
        Routes::default()
    }
}
