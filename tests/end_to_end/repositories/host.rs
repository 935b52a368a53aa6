//! A git host on loopback.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use crate::harness::{Home, Process, eventually};

pub const PASSWORD: &str = "pa$s 'w0rd\\%s";

pub struct GitHost {
    pub port: u16,
    root: PathBuf,
    _process: Process,
}

/// What git prints.
pub fn git(folder: &Path, arguments: &[&str]) -> String {
    let mut command = Command::new("git");
    command.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1").current_dir(folder);
    let output =
        command.args(["-c", "user.name=t", "-c", "user.email=t@test.invalid"]).args(arguments).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

impl GitHost {
    /// It serves the folder `name` of the home, and with TLS if that has a `tls.pem`.
    pub async fn start(home: &Home, name: &str) -> Self {
        let root = home.write(&format!("{name}/logins"), "").parent().unwrap().to_owned();
        let mut command = Command::new("python3");
        let process =
            Process::start(command.args(["-c", include_str!("host.py")]).arg(&root).arg(format!("git:{PASSWORD}")));
        let port = eventually("the git host listens", async || process.stdout().trim().parse().ok()).await;
        Self { port, root, _process: process }
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}/{path}", self.port)
    }

    /// Every `Authorization` header that it has been sent.
    pub fn logins(&self) -> String {
        fs::read_to_string(self.root.join("logins")).unwrap()
    }

    pub fn git(&self, repository: &str, arguments: &[&str]) -> String {
        git(&self.root.join(repository), arguments)
    }

    /// Commits these files, to a new repository if need be, and returns the commit's id.
    pub fn commit(&self, repository: &str, files: &[(&str, &[u8])]) -> String {
        if !self.root.join(repository).exists() {
            git(&self.root, &["init", "--initial-branch=trunk", repository]);
        }
        for (name, contents) in files {
            fs::write(self.root.join(repository).join(name), contents).unwrap();
            self.git(repository, &["add", "--force", name]);
        }
        self.git(repository, &["commit", "--message=change"]);
        self.git(repository, &["rev-parse", "HEAD"])
    }
}
