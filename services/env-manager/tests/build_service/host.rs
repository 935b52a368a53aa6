//! A machine in a temporary folder: its own `PATH`, and a pip configuration that allows only its own wheels.

use std::{
    collections::BTreeMap,
    ffi::OsString,
    fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

use coilpen_env_manager::{Config, EnvManager};
use coilpen_proto::{
    Link,
    internal::{
        Build, EnsureDefaultBuildRequest, EnsureDefaultBuildResponse, build_service_client::BuildServiceClient,
        ensure_default_build_response::Step,
    },
    status::{internal_reason::BUILD_FAILED, reason_of},
};
use tempfile::TempDir;
use tonic::{Status, Streaming};

pub type Client = BuildServiceClient<Link>;

pub static PYTHON: LazyLock<PathBuf> = LazyLock::new(|| {
    let code = "import os, sys; print(os.path.realpath(sys._base_executable), end='')";
    output_of(Command::new("python3").args(["-c", code])).into()
});

/// uv's wheel from this machine's package index, kept between runs. Nothing else here uses the network.
pub static UV_WHEELS: LazyLock<PathBuf> = LazyLock::new(|| {
    let pin = include_str!("../../src/uv/pinned.txt");
    let version = pin.lines().find_map(|line| line.strip_prefix("uv==")).unwrap().trim_end_matches([' ', '\\']);
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("uv-{version}"));
    if !folder.exists() {
        let staging = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let requirements = staging.path().join("requirements.txt");
        fs::write(&requirements, pin).unwrap();
        let fetch = include_str!("../../python/fetch_uv.py");
        output_of(Command::new(&*PYTHON).args(["-I", "-c", fetch]).arg(requirements).arg(staging.path().join("uv")));
        // Another test process may have got there first.
        assert!(fs::rename(staging.path(), &folder).is_ok() || folder.exists());
    }
    folder
});

pub struct Host {
    root: TempDir,
    pub config: Config,
    pub variables: BTreeMap<&'static str, OsString>,
}

impl Host {
    /// A host whose index has `alpha`, which needs `beta`, and whose default environment asks for `alpha`.
    pub fn new() -> Self {
        let root = tempfile::tempdir().unwrap();
        let path = |name: &str| root.path().join(name);
        fs::create_dir(path("bin")).unwrap();
        fs::create_dir(path("wheels")).unwrap();
        symlink(&*PYTHON, path("bin/python3")).unwrap();
        symlink(UV_WHEELS.join("uv"), path("bin/uv")).unwrap();
        let links = format!("{} {}", path("wheels").display(), UV_WHEELS.display());
        fs::write(path("pip.conf"), format!("[global]\nno-index = true\nfind-links = {links}\n")).unwrap();
        fs::write(path("uv.toml"), "").unwrap();
        let variables = [("PATH", "bin"), ("HOME", ""), ("PIP_CONFIG_FILE", "pip.conf"), ("UV_CONFIG_FILE", "uv.toml")];
        let variables = variables.map(|(name, value)| (name, path(value).into())).into();
        let config = Config {
            data_dir: path("data"),
            builds_dir: path("builds"),
            python: None,
            uv: None,
            default_requirements: vec!["alpha".into()],
        };
        let host = Self { root, config, variables };
        host.add_wheel(&["alpha", "1.0", "beta"]);
        host.add_wheel(&["beta", "2.0"]);
        host
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    pub fn add_wheel(&self, arguments: &[&str]) {
        let script = include_str!("write_wheel.py");
        output_of(Command::new(&*PYTHON).args(["-I", "-S", "-c", script]).arg(self.path("wheels")).args(arguments));
    }

    /// Writes a shell script from another process: a file that this one had open could be busy when it is run.
    pub fn add_program(&self, name: &str, body: &str) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        let write = r#"rm -f "$0"; printf '#!/bin/sh\n%s\n' "$1" > "$0"; chmod +x "$0""#;
        output_of(Command::new("sh").args(["-c", write]).arg(&path).arg(body));
        path
    }

    /// Starts a service, as a new process would.
    pub fn start(&self) -> Client {
        let variables = self.variables.iter().map(|(name, value)| (name.into(), value.clone()));
        let manager = EnvManager::open_with_variables(self.config.clone(), variables).unwrap();
        BuildServiceClient::new(Link::in_process(manager.routes()))
    }

    /// The build that a new service gives, and the progress on the way to it.
    pub async fn build(&self) -> (Build, String) {
        finish(ensure(&mut self.start()).await).await.unwrap()
    }

    pub async fn failure(&self) -> String {
        let status = finish(ensure(&mut self.start()).await).await.unwrap_err();
        assert_eq!(reason_of(&status).as_deref(), Some(BUILD_FAILED));
        status.message().to_owned()
    }

    pub fn folder(&self, build: &Build) -> PathBuf {
        self.config.builds_dir.join(&build.digest)
    }

    /// The builds and staging folders that exist.
    pub fn builds(&self) -> Vec<String> {
        let entries = fs::read_dir(&self.config.builds_dir).unwrap();
        let names = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
        names.filter(|name| name != ".lock" && name != ".notes").collect()
    }
}

pub async fn ensure(client: &mut Client) -> Streaming<EnsureDefaultBuildResponse> {
    client.ensure_default_build(EnsureDefaultBuildRequest {}).await.unwrap().into_inner()
}

pub async fn finish(mut steps: Streaming<EnsureDefaultBuildResponse>) -> Result<(Build, String), Status> {
    let mut progress = String::new();
    loop {
        match steps.message().await?.unwrap().step.unwrap() {
            Step::Progress(line) => progress += &format!("{line}\n"),
            Step::Build(build) => {
                assert_eq!(steps.message().await?, None);
                return Ok((build, progress));
            }
        }
    }
}

pub fn packages(build: &Build) -> Vec<String> {
    build.packages.iter().map(|package| format!("{} {}", package.name, package.version)).collect()
}

pub fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}
