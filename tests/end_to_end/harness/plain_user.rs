//! Runs commands as a user without privileges, whoever runs the tests.

use std::{
    os::unix::{fs::chown, process::CommandExt},
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

use nix::unistd::geteuid;

use super::Home;

const NOBODY: u32 = 65534;

/// Root's checkout, Python and builds may all lie where no other user can enter, so the plain user has its own.
static BELONGINGS: LazyLock<Home> = LazyLock::new(|| {
    let home = Home::new();
    give(home.path());
    // `cp` makes the copy, because a file that this process had open for writing while another test forked could not
    // be executed.
    assert!(Command::new("cp").arg(env!("CARGO_BIN_EXE_coilpen")).arg(home.path()).status().unwrap().success());
    home
});

/// Makes a file or folder the plain user's.
pub fn give(path: &Path) {
    if geteuid().is_root() {
        chown(path, Some(NOBODY), Some(NOBODY)).unwrap();
    }
}

/// A `coilpen` that the plain user can execute.
pub fn binary() -> PathBuf {
    if geteuid().is_root() { BELONGINGS.path().join("coilpen") } else { env!("CARGO_BIN_EXE_coilpen").into() }
}

/// A command from `home`, to be run by the plain user, who is given `home` too.
pub fn command(home: &Home, program: &Path, args: &[&str]) -> Command {
    let mut command = home.coilpen_at(program, args);
    if geteuid().is_root() {
        give(home.path());
        command.uid(NOBODY).gid(NOBODY).env("HOME", BELONGINGS.path()).env("PATH", "/usr/local/bin:/usr/bin:/bin");
        command.env("COILPEN_BUILDS_DIR", BELONGINGS.path().join("builds"));
    }
    command
}
