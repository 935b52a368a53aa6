//! The executor's handle on a sandbox. The other side is `sandbox.py` in the executor's runtime.

use std::{
    net::TcpStream,
    os::fd::{AsFd, OwnedFd},
    sync::Arc,
    time::Duration,
};

use rustix::{
    fs::{Mode, fchmod},
    net::RecvFlags,
    pipe::{PipeFlags, pipe_with},
};
use tokio::{
    io::{AsyncReadExt, Interest},
    net::{UnixStream, unix::pipe},
    sync::{mpsc, oneshot},
    time::timeout,
};

use crate::{
    Ending, Footprint, Host, Identity, Limits, Refusal, Shortfall, Tenure, Tier, Usage, Workspace, channel,
    error::{Error, Result, Step},
    helper_link::{HelperLink, Keeper},
    limits::Overhead,
    process::{Process, Status},
    socket,
    supervisor::{Supervisor, Ward},
    zygote::{last_words, tail_of},
};

/// The child's word that it has made its last call for confinement. No submitted code has run before it.
const STARTED: u8 = b'S';
/// More than a dummy job adds to a fork.
const REHEARSAL_BYTES: u64 = 16 << 20;
/// How long after a death its reaper may take to tell of it.
const REAPER_PATIENCE: Duration = Duration::from_secs(10);

/// What a sandbox writes to. All of it is untrusted.
pub struct Streams {
    /// Carries the report.
    pub channel: UnixStream,
    /// Standard output.
    pub stdout: pipe::Receiver,
    /// Standard error.
    pub stderr: pipe::Receiver,
}

/// A pipe whose far end blocks, as programs expect of their output.
pub(crate) fn output_pipe() -> Result<(pipe::Receiver, OwnedFd)> {
    let (reader, writer) = pipe_with(PipeFlags::CLOEXEC).step("make a pipe")?;
    // Opening `/dev/stdout` checks the pipe's mode, and the sandbox may be another user.
    fchmod(&writer, Mode::from_raw_mode(0o622)).step("share a pipe")?;
    Ok((pipe::Receiver::from_owned_fd(reader).step("watch a pipe")?, writer))
}

/// Everything of a sandbox but its process.
pub(crate) struct Unborn {
    helper: Arc<HelperLink>,
    keeper: Option<Keeper>,
    streams: Streams,
}

impl Unborn {
    /// Also returns the child's ends: its channel, standard output and standard error.
    pub fn new(helper: Arc<HelperLink>, keeper: Option<Keeper>) -> Result<(Self, [OwnedFd; 3])> {
        let (channel, theirs) = socket::pair()?;
        let ((stdout, stdout_end), (stderr, stderr_end)) = (output_pipe()?, output_pipe()?);
        Ok((Self { helper, keeper, streams: Streams { channel, stdout, stderr } }, [theirs, stdout_end, stderr_end]))
    }

    /// Waits for the child to say that it is confined, then asks the kernel whether that is so.
    pub async fn confined(self, supervisor: &Supervisor, zygote_bytes: u64) -> Result<Sandbox> {
        let Self { helper, keeper, streams } = self;
        let receive = || channel::receive_bytes(&streams.channel, &mut [0], RecvFlags::DONTWAIT);
        let (count, attached) = streams.channel.async_io(Interest::READABLE, receive).await.step("hear from a fork")?;
        let (1, Some(pid)) = (count, attached.sender) else {
            return Err(Error::new("confine a sandbox", last_words(tokio::spawn(tail_of(streams.stderr))).await));
        };

        let process = Process::open(pid)?;
        let status = process.status()?;
        let reapers_pid = verify(&status, helper.host)?;
        // What a package takes in a fork hook must not pass for the preloaded libraries, which no limit counts.
        let private_bytes = status.private_bytes()?.min(zygote_bytes + REHEARSAL_BYTES);
        Ok(Sandbox {
            exit: helper.exits.expect(reapers_pid),
            ward: Arc::new(supervisor.adopt(pid)),
            proc_entries: if keeper.is_none() { process.own_entries()? } else { Vec::new() },
            overhead: Overhead { data_bytes: status.bytes("VmData")?, private_bytes },
            idle: Usage { cpu: Duration::ZERO, peak_rss_bytes: status.bytes("VmRSS")? },
            streams: Some(streams),
            process,
            keeper,
            helper,
        })
    }
}

/// Returns the child's pid as its zygote and helper know it.
fn verify(status: &Status, host: Host) -> Result<i32> {
    let pids = status.ids("NSpid")?;
    let dropped = match host.identity {
        Identity::Inherited => true,
        Identity::Dropped(uid) => status.field("Uid")?.split_whitespace().all(|id| id.parse() == Ok(uid)),
    };
    let checks = [
        ("run as the sandbox user", dropped),
        ("drop its capabilities", status.field("CapPrm")?.bytes().all(|digit| digit == b'0')),
        ("give up new privileges", status.number("NoNewPrivs")? == 1),
        ("inherit a seccomp filter", status.number("Seccomp")? == u64::from(libc::SECCOMP_MODE_FILTER)),
        ("stay with one thread", status.number("Threads")? == 1),
        // The supervisor knows a sandbox by its session, and `kill(0, …)` must not reach its zygote and siblings.
        ("lead its own session", status.ids("NSsid")?.first() == pids.first()),
    ];
    if let Some((duty, _)) = checks.iter().find(|(_, held)| !held) {
        return Err(Error::new("confine a sandbox", format!("it did not {duty}")));
    }
    match (host.tier, pids.as_slice()) {
        (Tier::Namespaces, [_, .., reapers_pid, 2]) | (Tier::Landlock, [reapers_pid]) => Ok(*reapers_pid),
        _ => Err(Error::new("confine a sandbox", "it is not in the right pid namespace")),
    }
}

/// A confined, single-use fork of a zygote. Dropping this kills it.
pub struct Sandbox {
    /// The interpreter. In a session, a checkpoint may take its place.
    pub(crate) process: Process,
    pub(crate) exit: oneshot::Receiver<Ending>,
    pub(crate) ward: Arc<Ward>,
    proc_entries: Vec<OwnedFd>,
    pub(crate) overhead: Overhead,
    /// What it had used before it was given a job.
    pub(crate) idle: Usage,
    streams: Option<Streams>,
    pub(crate) keeper: Option<Keeper>,
    pub(crate) helper: Arc<HelperLink>,
}

impl Sandbox {
    /// Gives the sandbox its workspace, its limits and its job. After an error, none of the job has run.
    ///
    /// Every TCP connection that it makes, to whatever address, has its other end sent to `connections`.
    pub async fn hand_over(
        &mut self,
        workspace: Workspace,
        limits: &Limits,
        tenure: Tenure,
        connections: mpsc::Sender<TcpStream>,
        job: &[u8],
    ) -> Result<(Streams, Vec<Shortfall>)> {
        let mut streams = self.streams.take().ok_or_else(|| Error::new("hand over a job", "the sandbox is used"))?;
        let shortfalls = limits.apply(self.process.pid(), self.overhead, self.helper.host.tier, tenure)?;
        // Not read earlier: the clock of a process that is still running lags behind.
        self.idle.cpu = self.process.cpu_time()?;
        self.ward.allow(limits, &workspace, tenure, connections);
        let own = self.keeper.iter().map(|keeper| &keeper.mounts).chain(&self.proc_entries);
        let ruleset = self.helper.attach(workspace, tenure, &own.map(AsFd::as_fd).collect::<Vec<_>>()).await?;

        let ruleset: Vec<_> = ruleset.iter().map(AsFd::as_fd).collect();
        let sent = socket::send_order(&streams.channel, job, &ruleset).await;
        if sent.is_ok() && streams.channel.read_u8().await.is_ok_and(|word| word == STARTED) {
            return Ok((streams, shortfalls));
        }
        self.kill();
        Err(Error::new("hand over a job", last_words(tokio::spawn(tail_of(streams.stderr))).await))
    }

    fn since_hand_over(&self, total: Usage) -> Usage {
        Usage { cpu: total.cpu.saturating_sub(self.idle.cpu), ..total }
    }

    /// What the job has used so far. `None` once the sandbox is dead: [`Self::ended`] has the figures then.
    pub fn usage(&self) -> Option<Usage> {
        let cpu = self.process.cpu_time().ok()?;
        let peak_rss_bytes = self.process.status().and_then(|status| status.bytes("VmHWM")).ok()?;
        Some(self.since_hand_over(Usage { cpu, peak_rss_bytes }))
    }

    /// The memory that was resident before the job, nearly all of it shared with the zygote.
    pub fn preloaded_bytes(&self) -> u64 {
        self.idle.peak_rss_bytes
    }

    /// The memory that the job holds now, by whatever route. `None` once the sandbox is dead.
    pub fn memory_bytes(&self) -> Option<u64> {
        let private = self.process.private_bytes().ok()?;
        Some(private.saturating_sub(self.overhead.private_bytes).saturating_add(self.ward.shared_bytes()))
    }

    /// A way to ask what the sandbox has done to the disk, from a thread that may block.
    pub fn footprint(&self) -> Footprint {
        Footprint::of([self.process.pid().as_raw_pid()])
    }

    /// The system calls that the sandbox was refused: the last of each kind, the latest at the end.
    pub fn refusals(&self) -> Vec<Refusal> {
        self.ward.refusals()
    }

    /// Sends SIGKILL, and does not wait.
    pub fn kill(&self) {
        self.process.kill();
    }

    /// Resolves once the sandbox is dead.
    pub async fn dead(&self) {
        self.process.dead().await;
    }

    /// Waits for the sandbox to die, and says how it did. `None` if its reaper died with it. Call it only once.
    pub async fn ended(&mut self) -> Option<Ending> {
        self.dead().await;
        let ending = timeout(REAPER_PATIENCE, &mut self.exit).await.ok()?.ok()?;
        Some(Ending { usage: self.since_hand_over(ending.usage), ..ending })
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        self.kill();
    }
}
