//! Notebooks, the shell and `coilpen session`, from the command line.

mod export;
mod running;
mod shell;

use std::{
    fs::{self, File},
    process::Command,
};

use serde_json::Value;

use crate::harness::{Finished, Home, Process, Server};

/// Prints a line, and waits until it is stopped.
const ENDLESS: &str = "import time\nprint('begun', flush=True)\nwhile True: time.sleep(0.01)";

struct Rig {
    server: Server,
    home: Home,
}

impl Rig {
    async fn start(flags: &[&str]) -> Self {
        let home = Home::new();
        Self { server: Server::small(&home, flags).await.0, home }
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = self.home.coilpen(args);
        command.env("COILPEN_SERVER", format!("http://{}", self.server.address));
        command
    }

    async fn run(&self, args: &[&str]) -> Finished {
        Process::run(&mut self.command(args)).await
    }

    async fn pipe(&self, args: &[&str], input: &str) -> Finished {
        Process::run(self.command(args).stdin(File::open(self.home.write("piped", input)).unwrap())).await
    }

    async fn session(&self) -> String {
        let created = self.run(&["session", "create"]).await;
        assert_eq!(created.code, Some(0), "{created:?}");
        created.stdout.trim().to_owned()
    }

    /// The cells of a notebook that the real nbformat has found valid.
    async fn valid_cells(&self, name: &str) -> Vec<Value> {
        let bytes = fs::read(self.home.path().join(name)).unwrap();
        self.home.write("checked.ipynb", &bytes);
        let checked = self.pipe(&["shell", "--file", "checked.ipynb"], include_str!("notebooks/validate.py")).await;
        assert!(checked.code == Some(0) && checked.stdout.ends_with("valid\n"), "{checked:?}");
        serde_json::from_slice::<Value>(&bytes).unwrap()["cells"].as_array().unwrap().clone()
    }
}

/// The text that a list of lines stands for.
fn joined(lines: &Value) -> String {
    lines.as_array().unwrap().iter().map(|line| line.as_str().unwrap()).collect()
}
