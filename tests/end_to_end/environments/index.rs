//! The loopback index, whose packages are listed at the end of `index.py`.

use std::process::Command;

use crate::harness::{Home, Process, eventually};

pub const PASSWORD: &str = "hunter2";

pub struct Index {
    pub process: Process,
    url: String,
}

impl Index {
    /// Starts it, and makes it the index of the first tenant in `home`.
    pub async fn start(home: &Home) -> Self {
        let process = Process::start(Command::new("python3").args(["-I", "-c", include_str!("index.py")]));
        let url =
            eventually("the index listens", async || process.stdout().strip_suffix('\n').map(str::to_owned)).await;
        let index = Self { process, url };
        index.grant(home, PASSWORD).await;
        index
    }

    pub async fn grant(&self, home: &Home, password: &str) {
        home.write("password", format!("{password}\r\n"));
        let mut command = home.coilpen(&["env", "settings", "--grant", "--index-url", &self.url]);
        let granted = Process::run(command.args(["--index-username", "me", "--index-password-file", "password"])).await;
        assert!(granted.stdout.contains("as me with a password") && !granted.stdout.contains(password), "{granted:?}");
    }

    pub fn requests(&self) -> usize {
        self.process.stderr().lines().count()
    }
}
