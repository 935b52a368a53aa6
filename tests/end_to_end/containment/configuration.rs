//! The ways of hosting Coilpen that every probe is run on.

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use coilpen_sandbox::Tier;
use nix::unistd::geteuid;
use tokio::sync::OnceCell;

use super::host::Host;
use crate::harness::{Home, Process, plain_user};

/// Every server, and every control, starts with this in its environment and open on [`INHERITED_DESCRIPTOR`].
pub const SERVERS_SECRET: &str = "only-for-the-server";
pub const INHERITED_DESCRIPTOR: &str = "7";

pub static NAMESPACES: Configuration = Configuration::new(Tier::Namespaces, User::Plain, None);
pub static LANDLOCK: Configuration = Configuration::new(Tier::Landlock, User::Plain, None);
/// Ubuntu 24.04, where Landlock does not yet keep signals and abstract sockets in.
pub static LANDLOCK_ABI_4: Configuration = Configuration::new(Tier::Landlock, User::Plain, Some(4));
pub static LANDLOCK_ABI_2: Configuration = Configuration::new(Tier::Landlock, User::Plain, Some(2));
pub static LANDLOCK_ABI_1: Configuration = Configuration::new(Tier::Landlock, User::Plain, Some(1));
pub static NAMESPACES_AS_ROOT: Configuration = Configuration::new(Tier::Namespaces, User::Root, None);
pub static LANDLOCK_AS_ROOT: Configuration = Configuration::new(Tier::Landlock, User::Root, None);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum User {
    Root,
    Plain,
}

pub struct Configuration {
    pub tier: Tier,
    pub user: User,
    max_landlock_abi: Option<u8>,
    shared: OnceCell<Host>,
}

impl Configuration {
    const fn new(tier: Tier, user: User, max_landlock_abi: Option<u8>) -> Self {
        Self { tier, user, max_landlock_abi, shared: OnceCell::const_new() }
    }

    /// The one server that this configuration's tests share.
    pub async fn shared(&'static self) -> &'static Host {
        self.shared.get_or_init(|| Host::start(self, Home::new(), &[])).await
    }

    pub fn binary(&self) -> PathBuf {
        match self.user {
            User::Root => env!("CARGO_BIN_EXE_coilpen").into(),
            User::Plain => plain_user::binary(),
        }
    }

    /// Any program, started as a careless service manager would start the server.
    pub fn command(&self, home: &Home, program: &Path) -> Command {
        let secret = home.write("inherited", SERVERS_SECRET);
        let script = format!(r#"exec "$@" {INHERITED_DESCRIPTOR}<"$0""#);
        let (shell, args) = (Path::new("/bin/sh"), ["-c", &script, secret.to_str().unwrap()]);
        let mut command = match self.user {
            User::Root => {
                assert!(geteuid().is_root(), "This test needs root. Run it as root, or pass `--skip as_root`.");
                home.coilpen_at(shell, &args)
            }
            User::Plain => plain_user::command(home, shell, &args),
        };
        command.arg(program).env("WAREHOUSE_PASSWORD", SERVERS_SECRET);
        command
    }

    pub fn coilpen(&self, home: &Home, subcommand: &str) -> Command {
        let mut command = self.command(home, &self.binary());
        command.args([subcommand, "--isolation-tier", self.tier.name()]);
        if let Some(abi) = self.max_landlock_abi {
            command.args(["--max-landlock-abi", &abi.to_string()]);
        }
        command
    }

    /// The Landlock ABI that a server will use. It fails the test if this machine cannot give the configuration.
    pub async fn examine(&self, home: &Home) -> u8 {
        let doctor = Process::run(&mut self.coilpen(home, "doctor")).await;
        let advice = format!("Follow the fix, or pass `--skip on_{}`.", self.tier);
        assert_eq!(doctor.code, Some(0), "This machine lacks a tier. {advice}\n{}{}", doctor.stdout, doctor.stderr);

        let after = doctor.stdout.split_once("Landlock ABI ").unwrap().1;
        let kernels: u8 = after.split(['.', ' ']).next().unwrap().parse().unwrap();
        let abi = self.max_landlock_abi.unwrap_or(kernels);
        assert!(abi <= kernels, "This kernel's Landlock ABI is {kernels}. Pass `--skip on_landlock_abi_{abi}`.");
        abi
    }
}
