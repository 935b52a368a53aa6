//! A sandbox that has been handed over to a session: it lasts, starts processes, and can go back to a checkpoint.

use rustix::{net::RecvFlags, process::Signal};
use tokio::{io::Interest, net::UnixStream, sync::oneshot};

use crate::{
    Ending, Group, Refusal, Sandbox, Usage, channel,
    error::{Error, Result, Step},
    exits::Exits,
    group,
    process::Process,
};

/// Dropping this kills every process of it.
pub struct Resident {
    sandbox: Sandbox,
    group: Group,
    /// Tells of the processes whose parents died first, as a checkpoint's has by the time that it matters.
    orphans: Exits,
}

/// A fork of the interpreter, which waits while a cell runs. Dropping this kills it.
pub struct Checkpoint {
    process: Option<Process>,
    /// The other processes that there were before the cell.
    elders: Vec<i32>,
}

impl Resident {
    /// The sandbox must have been handed over with [`crate::Tenure::Session`].
    pub fn new(sandbox: Sandbox) -> Self {
        let group = Group::new(sandbox.ward.clone(), sandbox.overhead.private_bytes);
        let orphans = sandbox.keeper.as_ref().map_or_else(|| sandbox.helper.exits.clone(), |keeper| keeper.orphans());
        Self { sandbox, group, orphans }
    }

    /// All of its processes.
    pub fn group(&self) -> &Group {
        &self.group
    }

    /// Starts the interpreter's CPU time and the list of refusals afresh.
    pub fn begin_cell(&mut self) {
        self.sandbox.idle.cpu = self.sandbox.process.cpu_time().unwrap_or_default();
        self.sandbox.ward.forget_refusals();
    }

    /// See [`Sandbox::usage`].
    pub fn usage(&self) -> Option<Usage> {
        self.sandbox.usage()
    }

    /// See [`Sandbox::preloaded_bytes`].
    pub fn preloaded_bytes(&self) -> u64 {
        self.sandbox.preloaded_bytes()
    }

    /// See [`Sandbox::refusals`].
    pub fn refusals(&self) -> Vec<Refusal> {
        self.sandbox.refusals()
    }

    /// Resolves once the interpreter is dead.
    pub async fn dead(&self) {
        self.sandbox.dead().await;
    }

    /// Kills the interpreter, if it is not dead yet, and says how it ended. See [`Sandbox::ended`].
    pub async fn end_interpreter(&mut self) -> Option<Ending> {
        self.sandbox.kill();
        self.sandbox.ended().await
    }

    /// Waits for a checkpoint to write to its own socket, and takes the kernel's word on which process it is. What it
    /// wrote is left to be read.
    pub async fn checkpoint_on(&self, socket: &UnixStream) -> Result<Checkpoint> {
        let peek = || channel::receive_bytes(socket, &mut [0], RecvFlags::DONTWAIT | RecvFlags::PEEK);
        let (_, attached) = socket.async_io(Interest::READABLE, peek).await.step("hear from a checkpoint")?;
        let interpreter = self.sandbox.process.pid();
        let sender = attached.sender.filter(|&pid| pid != interpreter);
        let process = sender.and_then(|pid| group::open(pid.as_raw_pid(), self.sandbox.ward.session()));
        let process = process.ok_or_else(|| Error::new("hear from a checkpoint", "no fork of the session answered"))?;
        // A slow fork may be missing from a census that was taken while it went on.
        let known = self.group.pids().into_iter().chain([process.pid().as_raw_pid()]);
        let elders = known.filter(|&pid| pid != interpreter.as_raw_pid()).collect();
        Ok(Checkpoint { process: Some(process), elders })
    }

    /// Kills the interpreter and every process that is younger than the checkpoint, which becomes the interpreter.
    pub async fn go_back(&mut self, mut checkpoint: Checkpoint) -> Result<()> {
        self.group.kill_all_but(&checkpoint.elders).await;
        let process = checkpoint.process.take().ok_or_else(|| Error::new("go back", "the checkpoint is used"))?;
        self.sandbox.exit = self.expect_end_of(&process)?;
        self.sandbox.process = process;
        Ok(())
    }

    fn expect_end_of(&self, orphan: &Process) -> Result<oneshot::Receiver<Ending>> {
        let reapers_pid = orphan.status()?.ids("NSpid")?.pop();
        Ok(self.orphans.expect(reapers_pid.ok_or_else(|| Error::new("read a pid", "there is none"))?))
    }

    /// Kills every process, and waits until their memory is free.
    pub async fn close(self) {
        if self.group.is_single() {
            self.sandbox.kill();
            self.sandbox.dead().await;
        } else {
            self.group.kill_all_but(&[]).await;
        }
    }
}

impl Checkpoint {
    /// Its process, as the executor sees it.
    pub fn pid(&self) -> Option<i32> {
        self.process.as_ref().map(|process| process.pid().as_raw_pid())
    }

    /// Kills it, and waits until its memory is free.
    pub async fn discard(mut self) {
        if let Some(process) = self.process.take() {
            process.kill();
            process.dead().await;
        }
    }
}

impl Drop for Resident {
    fn drop(&mut self) {
        self.sandbox.ward.set_barren(true);
        // An empty group's number may be another's by now.
        if !self.group.is_single() && !self.group.pids().is_empty() {
            self.group.signal(Signal::KILL);
        }
    }
}

impl Drop for Checkpoint {
    fn drop(&mut self) {
        self.process.take().inspect(Process::kill);
    }
}
