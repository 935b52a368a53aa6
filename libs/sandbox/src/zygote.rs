//! The executor's handle on a zygote. The other side is `zygote.py` in the executor's runtime.

use std::{
    collections::BTreeMap,
    os::fd::{AsFd, OwnedFd},
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use serde::{Deserialize, Serialize};
use tokio::{io::AsyncReadExt, net::unix::pipe, task::JoinHandle, time::timeout};

use crate::{
    Host, Jail, Sandbox,
    channel::Channel,
    error::{Error, Result, Step},
    exits::Reaped,
    helper_link::HelperLink,
    process::Process,
    protocol::{Program, Role},
    sandbox::Unborn,
    supervisor::Supervisor,
};

/// How much of a zygote's own output is kept to explain its failure.
const LOG_TAIL_BYTES: usize = 4096;
/// The full zygote of the default build takes about a tenth of this.
const MOST_MEMORY_BYTES: u64 = 2 << 30;

/// How to start a zygote.
#[derive(Clone)]
pub struct Launch {
    /// What it may read.
    pub jail: Jail,
    /// The interpreter.
    pub executable: PathBuf,
    /// The interpreter's arguments.
    pub arguments: Vec<String>,
    /// All of its environment variables.
    pub environment: Vec<(String, String)>,
}

/// What a zygote hands back once it has loaded its libraries. Those are untrusted, and so is this.
pub struct Warmed {
    /// Libraries that it tried to load and could not, each with the reason.
    pub problems: Vec<String>,
    /// Modules that left it unfit to fork, each with the reason. If there is one, drop the zygote.
    pub unfit: BTreeMap<String, String>,
    /// Cache files worth keeping for other zygotes of the build, by name.
    pub caches: Vec<(String, OwnedFd)>,
}

/// Whether a new sandbox runs a dummy job while it waits. That takes its copy-on-write faults ahead of the real job,
/// at the price of more CPU time in all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Rehearsal {
    /// There is time for it.
    Run,
    /// A job is waiting.
    Skip,
}

/// What Python cannot know for itself.
#[derive(Serialize)]
struct Briefing {
    /// This architecture's number for a call that libc has no function for.
    landlock_call: i64,
    /// Whether a hand-over must bring a ruleset.
    expect_ruleset: bool,
    /// Whether a sandbox has a `/dev/shm` of its own.
    has_shared_memory: bool,
}

#[derive(Deserialize)]
struct Ready {
    problems: Vec<String>,
    unfit: BTreeMap<String, String>,
    caches: Vec<String>,
}

/// A jailed CPython process that forks sandboxes. Dropping this kills it, and its sandboxes live on.
pub struct Zygote {
    helper: Arc<HelperLink>,
    control: Arc<Channel>,
    process: Process,
    supervisor: Supervisor,
}

impl Zygote {
    /// Starts a zygote and waits until it has loaded its libraries.
    pub async fn start(host: Host, launch: Launch) -> Result<(Self, Warmed)> {
        let Launch { jail, executable, arguments, environment } = launch;
        let helper = Arc::new(HelperLink::start(host, jail).await?);
        let (control, theirs) = Channel::open()?;
        let briefing = Briefing {
            landlock_call: libc::SYS_landlock_restrict_self,
            expect_ruleset: host.landlock_abi > 0,
            has_shared_memory: host.tier == crate::Tier::Namespaces,
        };
        control.send(&briefing, &[]).await.step("brief a zygote")?;

        let (log, output) = crate::sandbox::output_pipe()?;
        let log = tokio::spawn(tail_of(log));
        let program = Program { executable, arguments, environment, role: Role::Zygote };
        let waiting = helper.start_program(program, theirs, output).await?;
        let process = Process::open(waiting.pid)?;
        let supervisor = waiting.release(|listener, pid| Supervisor::of_zygote(listener, pid, host)).await?;
        let heard = tokio::select! {
            heard = control.receive::<Ready>() => heard.step("hear from a zygote")?,
            () = outgrown(&process) => return Err(Error::new("start a zygote", "its libraries took too much memory")),
        };
        let Some((ready, attached)) = heard else { return Err(Error::new("start a zygote", last_words(log).await)) };

        // A fork copies only the calling thread, so a lock held by another would stay locked for ever.
        let threads = process.status()?.number("Threads")?;
        if threads != 1 && ready.unfit.is_empty() {
            return Err(Error::new("start a zygote", format!("its libraries left it with {threads} threads")));
        }

        supervisor.zygote_is_loaded();
        let control = Arc::new(control);
        let (channel, exits) = (control.clone(), helper.exits.clone());
        tokio::spawn(async move {
            while let Ok(Some((reaped, _))) = channel.receive::<Reaped>().await {
                exits.announce(reaped);
            }
        });
        let warmed = Warmed {
            problems: ready.problems,
            unfit: ready.unfit,
            caches: ready.caches.into_iter().zip(attached.descriptors).collect(),
        };
        Ok((Self { helper, supervisor, control, process }, warmed))
    }

    /// Forks a sandbox, and checks from outside that it is confined.
    pub async fn fork(&self, rehearsal: Rehearsal) -> Result<Sandbox> {
        let (keeper, namespaces) = self.helper.start_keeper().await?;
        let (unborn, ends) = Unborn::new(self.helper.clone(), keeper)?;
        let descriptors: Vec<_> = ends.iter().chain(&namespaces).map(AsFd::as_fd).collect();
        self.supervisor.expect_fork();
        self.control.send(&rehearsal, &descriptors).await.step("reach a zygote")?;
        // While these are open here, a child that dies would not be noticed.
        drop((ends, namespaces));
        unborn.confined(&self.supervisor, self.memory_bytes()).await
    }

    /// What it holds, apart from files' pages. It is 0 once it is dead.
    pub fn memory_bytes(&self) -> u64 {
        self.process.private_bytes().unwrap_or(0)
    }

    /// Sends SIGKILL, and does not wait.
    pub fn kill(&self) {
        self.process.kill();
    }

    /// Resolves if the zygote dies.
    pub async fn died(&self) {
        self.process.dead().await;
    }
}

impl Drop for Zygote {
    fn drop(&mut self) {
        self.process.kill();
    }
}

/// A zygote has only a soft rlimit, which its packages could raise.
async fn outgrown(process: &Process) {
    while process.private_bytes().unwrap_or(0) <= MOST_MEMORY_BYTES {
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}

/// Reads a pipe to its end, so that no writer ever blocks on it, and returns the last of what came.
pub(crate) async fn tail_of(mut output: pipe::Receiver) -> Vec<u8> {
    let mut tail = Vec::new();
    while output.read_buf(&mut tail).await.is_ok_and(|count| count > 0) {
        tail.drain(..tail.len().saturating_sub(LOG_TAIL_BYTES));
    }
    tail
}

/// What a process that has just died wrote last.
pub(crate) async fn last_words(tail: JoinHandle<Vec<u8>>) -> String {
    match timeout(Duration::from_secs(2), tail).await {
        Ok(Ok(bytes)) if !bytes.is_empty() => format!("it ended, saying: {}", String::from_utf8_lossy(&bytes).trim()),
        _ => "it ended without a word".into(),
    }
}
