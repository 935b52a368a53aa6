//! A child process that cannot be left behind.

use std::{
    fs,
    os::{fd::AsRawFd, unix::process::CommandExt},
    process::{Child, Command, ExitStatus, Stdio},
    thread,
};

use nix::{
    sys::signal::{Signal, kill, killpg},
    unistd::Pid,
};

use super::{eventually, watchdog::Watchdog};

pub struct Process {
    child: Child,
    watchdog: Option<Watchdog>,
    stdout: fs::File,
    stderr: fs::File,
}

/// How a process ended, and what it wrote.
#[derive(Debug)]
pub struct Finished {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    #[track_caller]
    pub fn assert(&self, code: i32, stdout: &str) {
        assert_eq!((self.code, self.stdout.as_str()), (Some(code), stdout), "{}", self.stderr);
    }

    #[track_caller]
    pub fn assert_complains(&self, code: i32, complaint: &str) {
        assert!(self.code == Some(code) && self.stderr.contains(complaint), "{self:?}");
    }
}

impl Process {
    pub fn start(command: &mut Command) -> Self {
        let stdout = tempfile::tempfile().unwrap();
        Self::spawn(command.stdout(stdout.try_clone().unwrap()), stdout)
    }

    /// Starts it with a standard output of the test's choosing, which is then not recorded.
    pub fn start_writing_to(command: &mut Command, stdout: impl Into<Stdio>) -> Self {
        Self::spawn(command.stdout(stdout), tempfile::tempfile().unwrap())
    }

    fn spawn(command: &mut Command, stdout: fs::File) -> Self {
        let stderr = tempfile::tempfile().unwrap();
        let child = command.process_group(0).stderr(stderr.try_clone().unwrap()).spawn().unwrap();
        let watchdog = Some(Watchdog::arm(r#"kill -KILL "-$1""#, child.id().to_string()));
        Self { child, watchdog, stdout, stderr }
    }

    pub async fn run(command: &mut Command) -> Finished {
        Self::start(command).finish().await
    }

    pub fn stdout(&self) -> String {
        written_to(&self.stdout)
    }

    pub fn stderr(&self) -> String {
        written_to(&self.stderr)
    }

    pub fn pid(&self) -> Pid {
        Pid::from_raw(self.child.id().try_into().unwrap())
    }

    pub fn signal(&self, signal: Signal) {
        kill(self.pid(), signal).unwrap();
    }

    /// A terminal signals the whole process group.
    pub fn press_ctrl_c(&self) {
        killpg(self.pid(), Signal::SIGINT).unwrap();
    }

    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        let status = self.child.try_wait().unwrap()?;
        // From here on the pid may be someone else's.
        self.watchdog = None;
        Some(status)
    }

    pub async fn finish(&mut self) -> Finished {
        let status = eventually("the process exits", async || self.exit_status()).await;
        Finished { code: status.code(), stdout: self.stdout(), stderr: self.stderr() }
    }

    /// Every live process beneath this one, with its name.
    pub fn descendants(&self) -> Vec<(Pid, String)> {
        let everyone: Vec<_> = everyone().collect();
        let (mut found, mut parents) = (Vec::new(), vec![self.pid()]);
        while let Some(parent) = parents.pop() {
            for (pid, (name, _)) in everyone.iter().filter(|(_, (_, its_parent))| *its_parent == parent) {
                found.push((*pid, name.clone()));
                parents.push(*pid);
            }
        }
        found
    }

    pub fn descendants_named(&self, wanted: &str) -> Vec<Pid> {
        self.descendants().into_iter().filter(|(_, name)| name == wanted).map(|(pid, _)| pid).collect()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if self.watchdog.is_some() {
            let _ = killpg(self.pid(), Signal::SIGKILL);
            let _ = self.child.wait();
        }
        if thread::panicking() {
            eprintln!("standard error of process {}:\n{}", self.pid(), self.stderr());
        }
    }
}

/// Opens the file afresh, since the child shares this handle's offset.
fn written_to(file: &fs::File) -> String {
    String::from_utf8_lossy(&fs::read(format!("/proc/self/fd/{}", file.as_raw_fd())).unwrap()).into_owned()
}

pub fn is_alive(pid: Pid) -> bool {
    name_and_parent(pid).is_some()
}

/// Every live process whose name starts like this, orphans included.
pub fn processes_named(start: &str) -> Vec<Pid> {
    everyone().filter(|(_, (name, _))| name.starts_with(start)).map(|(pid, _)| pid).collect()
}

fn everyone() -> impl Iterator<Item = (Pid, (String, Pid))> {
    let pids = fs::read_dir("/proc").unwrap().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    pids.map(Pid::from_raw).filter_map(|pid| Some((pid, name_and_parent(pid)?)))
}

/// Nothing for a process that has exited, reaped or not.
fn name_and_parent(pid: Pid) -> Option<(String, Pid)> {
    // A process chooses its own name, which need not be UTF-8.
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    let (name, rest) = stat.split_once('(')?.1.rsplit_once(") ")?;
    let mut fields = rest.split(' ');
    // One whose first thread has ended shows as a zombie while its other threads run on.
    let has_other_threads = || fs::read_dir(format!("/proc/{pid}/task")).is_ok_and(|tasks| tasks.count() > 1);
    fields.next().filter(|state| *state != "Z" || has_other_threads())?;
    Some((name.to_owned(), Pid::from_raw(fields.next()?.parse().ok()?)))
}
