//! A machine in a temporary folder: its own `PATH`, and a pip configuration that allows only its own wheels.

use std::{
    collections::BTreeMap,
    ffi::OsString,
    fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
    time::Duration,
};

use coilpen_env_manager::{Config, EnvManager};
use coilpen_proto::{
    Link,
    internal::{
        Build, EnsureDefaultBuildRequest, EnsureDefaultBuildResponse, MadeBuild, MakeBuildRequest, MakeBuildResponse,
        build_service_client::BuildServiceClient, ensure_default_build_response::Step, make_build_request::Basis,
        make_build_response,
    },
    status::{internal_reason::BUILD_FAILED, reason_of},
};
use coilpen_sandbox::{Tier, Wishes};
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
        let mut variables = BTreeMap::from(variables.map(|(name, value)| (name, path(value).into())));
        variables.insert("UV_HTTP_RETRIES", "0".into());
        let config = Config {
            egress: Default::default(),
            data_dir: path("data"),
            builds_dir: path("builds"),
            python: None,
            uv: None,
            default_requirements: vec!["alpha".into()],
            other_pythons: Vec::new(),
            isolation: Wishes { tier: None, minimum_tier: Tier::Landlock, max_landlock_abi: None, sandbox_uid: 65533 },
            max_running_builds: 4.try_into().unwrap(),
            build_timeout: Duration::from_secs(600),
            max_build_bytes: 1 << 30,
        };
        let host = Self { root, config, variables };
        host.add_wheel(&["alpha", "1.0", "beta"]);
        host.add_wheel(&["beta", "2.0"]);
        host
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    /// The arguments are those of `write_wheel.py`, after the folder.
    pub fn add_wheel(&self, arguments: &[&str]) {
        write_wheel(&self.path("wheels"), arguments);
    }

    /// A source archive of version 1.0, whose backend runs `mischief` and then builds an ordinary wheel.
    pub fn add_sdist(&self, name: &str, mischief: &str, build_requirements: &[&str]) {
        let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/build_service/write_sdist.py");
        let mut python = Command::new(&*PYTHON);
        output_of(
            python
                .args(["-I", "-S"])
                .arg(script)
                .arg(self.path("wheels"))
                .args([name, mischief])
                .args(build_requirements),
        );
    }

    /// Makes this URL the operator's only index.
    pub fn use_index(&self, url: &str) {
        fs::write(self.path("pip.conf"), format!("[global]\nindex-url = {url}\n")).unwrap();
    }

    pub async fn make(&self, request: MakeBuildRequest) -> Result<MadeBuild, Status> {
        made(self.start().make_build(request).await?.into_inner()).await
    }

    /// Checks that the build fails for `reason`, and names no path of the host's. Returns the message.
    pub async fn refusal(&self, request: MakeBuildRequest, reason: &str) -> String {
        let status = self.make(request).await.unwrap_err();
        assert_eq!(reason_of(&status).as_deref(), Some(reason), "{}", status.message());
        assert!(!status.message().contains(self.root.path().to_str().unwrap()), "{}", status.message());
        status.message().to_owned()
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
        names.filter(|name| !name.starts_with(".lock") && name != ".notes").collect()
    }
}

pub fn write_wheel(folder: &Path, arguments: &[&str]) {
    fs::create_dir_all(folder).unwrap();
    let script = include_str!("write_wheel.py");
    output_of(Command::new(&*PYTHON).args(["-I", "-S", "-c", script]).arg(folder).args(arguments));
}

pub fn request(requirements: &[&str]) -> MakeBuildRequest {
    let requirements = requirements.iter().map(ToString::to_string).collect();
    MakeBuildRequest { tenant_id: "acme".into(), requirements, ..MakeBuildRequest::default() }
}

pub fn from_source(requirements: &[&str]) -> MakeBuildRequest {
    MakeBuildRequest { allow_source_builds: true, ..request(requirements) }
}

pub fn from_lock(lock: &str) -> MakeBuildRequest {
    MakeBuildRequest { basis: Some(Basis::ExactLock(lock.into())), ..request(&[]) }
}

pub async fn made(mut steps: Streaming<MakeBuildResponse>) -> Result<MadeBuild, Status> {
    loop {
        match steps.message().await?.unwrap().step.unwrap() {
            make_build_response::Step::Progress(line) => {
                assert!(!line.contains("://") && !line.contains(" /"), "{line}")
            }
            make_build_response::Step::Destination(_) => {}
            make_build_response::Step::Made(made) => return Ok(made),
        }
    }
}

/// Reads a build's progress as far as a line with these words.
pub async fn hear(steps: &mut Streaming<MakeBuildResponse>, words: &str) {
    while !format!("{:?}", steps.message().await.unwrap().unwrap()).contains(words) {}
}

pub async fn eventually(condition: impl Fn() -> bool) {
    let wait = async {
        while !condition() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(120), wait).await.unwrap();
}

pub trait Made {
    fn described(&self) -> &Build;

    fn digest(&self) -> String {
        self.described().digest.clone()
    }

    fn packages(&self) -> Vec<String> {
        packages(self.described())
    }
}

impl Made for MadeBuild {
    fn described(&self) -> &Build {
        self.build.as_ref().unwrap()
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
