//! Runs one untrusted program to its end, such as a step of a package's build.
//!
//! It is confined like a zygote, but may start processes and has folders to write to and execute from. It runs as this
//! process's user or the sandboxes', without any capability. Take what it leaves as hostile: links,
//! pipes and setuid bits included.

use std::{fs::File, net::TcpStream, path::PathBuf};

use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, BufReader},
    net::unix::pipe,
    sync::mpsc,
};

use crate::{
    Exit, Host, Identity, Jail, Wishes,
    error::{Error, Result, Step},
    helper_link::HelperLink,
    protocol::{Program, Role},
    sandbox::output_pipe,
    supervisor::Supervisor,
};

const LONGEST_LINE_BYTES: u64 = 8 << 10;

/// A program, and all that it may reach.
pub struct Task {
    /// Host paths that it may read and execute, such as those of [`crate::system_paths`].
    pub readable: Vec<PathBuf>,
    /// Host folders in which it may do anything. Like the others, they keep their paths.
    pub writable: Vec<PathBuf>,
    /// The program, by its full path.
    pub executable: PathBuf,
    /// Its arguments.
    pub arguments: Vec<String>,
    /// All of its environment variables.
    pub environment: Vec<(String, String)>,
    /// Its working folder.
    pub folder: PathBuf,
    /// With this, every TCP connection that it makes, to whatever address, has its other end sent here. Without, it
    /// has no network at all.
    pub connections: Option<mpsc::Sender<TcpStream>>,
}

/// The confinement that this host was seen to give to tasks.
#[derive(Clone, Copy, Debug)]
pub struct TaskHost(Host);

impl TaskHost {
    /// The strongest tier that works and is wished for. The error says how to fix the host.
    pub async fn probe(wishes: &Wishes) -> Result<Self> {
        Host::probe_as(wishes, Some(Identity::Inherited)).await.map(Self)
    }

    /// Tasks run as this host's sandboxes do, and so can use a workspace's files. What they write is that user's.
    pub fn like_sandboxes(host: Host) -> Self {
        Self(host)
    }

    /// Passes on each line of the task's standard output and standard error, and returns once it and every process
    /// that it started are dead. Dropping the future kills them, so a timeout is the caller's to add.
    pub async fn run(self, task: Task, on_line: impl FnMut(&str)) -> Result<Exit> {
        let Task { readable, writable, executable, arguments, environment, folder, connections } = task;
        let jail = Jail { system: readable, writable: writable.clone(), ..Jail::default() };
        let helper = HelperLink::start(self.0, jail).await?;
        let (output, output_end) = output_pipe()?;
        let no_control = File::open("/dev/null").step_on("open", "/dev/null")?.into();

        let program = Program { executable, arguments, environment, role: Role::Task { folder } };
        let waiting = helper.start_program(program, no_control, output_end).await?;
        let exit = helper.exits.expect(waiting.reapers_pid()?);
        waiting.release(|listener, pid| Supervisor::of_task(listener, pid, self.0, writable, connections)).await?;

        let finish = async {
            let ending = exit.await;
            helper.shut_down().await;
            ending.map(|ending| ending.exit).map_err(|_| Error::new("run a confined program", "its helper was killed"))
        };
        tokio::join!(finish, relay(output, on_line)).0
    }
}

async fn relay(output: pipe::Receiver, mut on_line: impl FnMut(&str)) {
    let (mut output, mut line) = (BufReader::new(output), Vec::new());
    while (&mut output).take(LONGEST_LINE_BYTES).read_until(b'\n', &mut line).await.is_ok_and(|count| count > 0) {
        on_line(String::from_utf8_lossy(&line).trim_end());
        line.clear();
    }
}
