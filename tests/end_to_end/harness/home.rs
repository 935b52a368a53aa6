//! A folder of one test's own, and commands that see nothing of the developer's settings.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use tempfile::TempDir;

use super::watchdog::Watchdog;

pub struct Home {
    folder: TempDir,
    _watchdog: Watchdog,
}

impl Home {
    pub fn new() -> Self {
        let folder = TempDir::with_prefix("coilpen-test-").unwrap();
        // The pause lets the other watchdogs end the processes that still write here.
        let watchdog = Watchdog::arm(r#"sleep 1; chmod -R u+rwX "$1"; rm -rf "$1""#, folder.path());
        Self { folder, _watchdog: watchdog }
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub fn data_dir(&self) -> PathBuf {
        self.path().join("data")
    }

    pub fn token(&self) -> String {
        fs::read_to_string(self.data_dir().join("admin.token")).unwrap().trim().to_owned()
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    /// Every file with this name, at any depth.
    pub fn find(&self, name: &str) -> Vec<PathBuf> {
        let found = Command::new("find").arg(self.path()).args(["-name", name]).output().unwrap();
        String::from_utf8(found.stdout).unwrap().lines().map(PathBuf::from).collect()
    }

    /// Lets the one run of [`super::GATED`] go on, without the server's help.
    pub fn open_gate(&self) {
        let [starts] = &self.find("starts")[..] else { panic!("there is not exactly one gated run") };
        fs::write(starts.with_file_name("go"), "").unwrap();
    }

    /// `coilpen` with one small package for its `default`, which is quick to build and to start.
    pub fn coilpen(&self, args: &[&str]) -> Command {
        self.coilpen_at(Path::new(env!("CARGO_BIN_EXE_coilpen")), args)
    }

    pub fn coilpen_at(&self, binary: &Path, args: &[&str]) -> Command {
        let mut command = Command::new(binary);
        for (name, _) in env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"COILPEN_")) {
            command.env_remove(name);
        }
        command
            .args(args)
            .current_dir(self.path())
            .stdin(Stdio::null())
            .env("XDG_CONFIG_HOME", self.path().join("config"))
            .env("XDG_DATA_HOME", self.path().join("share"))
            .env("COILPEN_DATA_DIR", self.data_dir())
            // Services with data folders of their own must be given one. The folder's name makes it this test's alone.
            .env("COILPEN_SERVICE_SECRET", hex::encode(self.path().as_os_str().as_encoded_bytes()))
            // Shared between tests and kept between runs of the suite, so that each environment is built once.
            .env("COILPEN_BUILDS_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("builds"))
            .env("COILPEN_DEFAULT_REQUIREMENTS", "six")
            .env("COILPEN_PRELOAD", "nothing");
        command
    }
}
