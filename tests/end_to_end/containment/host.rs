//! A server in one configuration, and the means to run a control beside it.

use std::{fs, os::unix::fs::PermissionsExt, path::PathBuf};

use coilpen_proto::v1::TenantPolicy;
use nix::sys::signal::Signal;
use serde_json::Value;

use super::{
    configuration::{Configuration, User},
    probe::Probe,
    tenant::Tenant,
};
use crate::harness::{Home, Process, Server, plain_user, unique};

pub struct Host {
    pub configuration: &'static Configuration,
    pub landlock_abi: u8,
    /// The interpreter that its sandboxes run.
    pub python: PathBuf,
    pub server: Server,
    pub home: Home,
}

impl Host {
    pub async fn start(configuration: &'static Configuration, home: Home, flags: &[&str]) -> Self {
        let landlock_abi = configuration.examine(&home).await;
        // Whatever user a sandbox is, no file's mode must be what keeps it out.
        fs::set_permissions(home.path(), fs::Permissions::from_mode(0o755)).unwrap();
        // Tests that each keep a sandbox waiting must not starve one another.
        let server = Server::start(configuration.coilpen(&home, "serve").args(["--max-running", "256"]).args(flags));

        let execution = server.client(&home).await.execute(super::probe::which_interpreter()).await;
        assert_eq!(execution.isolation_tier, configuration.tier.name(), "{execution:#?}");
        let python = hex::decode(execution.result_json.trim_matches('"')).unwrap();
        Self { configuration, landlock_abi, python: String::from_utf8(python).unwrap().into(), server, home }
    }

    /// Another server like this one, for a test that harms it or needs other settings.
    pub async fn another(&self, flags: &[&str]) -> Self {
        Self::start(self.configuration, Home::new(), flags).await
    }

    /// Stops the server, and starts one on the same data.
    pub async fn restart(mut self, configuration: &'static Configuration, flags: &[&str]) -> Self {
        self.server.process.signal(Signal::SIGTERM);
        self.server.process.finish().await.assert(0, "");
        Self::start(configuration, self.home, flags).await
    }

    /// A new tenant with the standard limits.
    pub async fn tenant(&self) -> Tenant {
        Tenant::create(self, TenantPolicy::default()).await
    }

    /// A new folder of the server's user, outside the data folder.
    pub fn folder(&self) -> PathBuf {
        let folder = self.home.path().join(unique());
        fs::create_dir(&folder).unwrap();
        if self.configuration.user == User::Plain {
            plain_user::give(&folder);
        }
        folder
    }

    /// The real path of the one file or folder with this name.
    pub fn find(&self, name: &str) -> PathBuf {
        let [path] = self.home.find(name).try_into().unwrap();
        path
    }

    /// Starts a probe with no sandbox, in a folder that stands in for its workspace and its home.
    pub fn start_control(&self, probe: &Probe) -> Process {
        let (mut command, folder) = (self.configuration.command(&self.home, &self.python), self.folder());
        command.args(probe.arguments_for_python()).current_dir(&folder);
        Process::start(command.envs(["HOME", "BOT_SCRATCH_PATH", "BOT_GIT_PATH"].map(|name| (name, &folder))))
    }

    /// What a probe returns with no sandbox.
    pub async fn control(&self, probe: &Probe) -> Value {
        let finished = self.start_control(probe).finish().await;
        assert_eq!(finished.code, Some(0), "the control failed: {}", finished.stderr);
        serde_json::from_str(&finished.stdout).unwrap()
    }
}
