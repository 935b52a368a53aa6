//! Cleans up even when no destructor runs: for a `static`, or when the test process is killed.

use std::{
    ffi::OsStr,
    os::unix::process::CommandExt,
    process::{Child, Command, Stdio},
};

/// A shell that waits on a pipe from this process, and acts when the pipe closes. Dropping it calls the action off.
pub struct Watchdog(Child);

impl Watchdog {
    /// `action` finds `subject` in `$1`.
    pub fn arm(action: &str, subject: impl AsRef<OsStr>) -> Self {
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("read _; {action}"), "watchdog"]).arg(subject);
        // A group of its own keeps it from the Ctrl-C that ends the tests.
        shell.process_group(0).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        Self(shell.spawn().unwrap())
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
