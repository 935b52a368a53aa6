//! The executor's handle on a helper.

use std::{
    os::fd::{AsFd, BorrowedFd, OwnedFd},
    process::Stdio,
    sync::Arc,
};

use rustix::process::Pid;
use tokio::process::Command;
use tokio_util::sync::CancellationToken;

use crate::{
    Host, Jail, Tenure, Tier, Workspace,
    channel::Channel,
    error::{Error, Result, Step},
    exits::Exits,
    helper,
    process::Status,
    protocol::{MOUNT_NAMESPACE, NAMESPACES, Program, Request, Setup},
    supervisor::Supervisor,
};

/// A running helper. Dropping this ends it, and everything that it started.
pub(crate) struct HelperLink {
    channel: Arc<Channel>,
    pub exits: Exits,
    pub host: Host,
    exited: CancellationToken,
}

/// A running keeper. Dropping this ends it, and the kernel then kills all else in its pid namespace.
pub(crate) struct Keeper {
    lifeline: Arc<Channel>,
    pub mounts: OwnedFd,
}

impl Keeper {
    /// Starts listening for how the orphans in its namespace end.
    pub fn orphans(&self) -> Exits {
        Exits::told_by(self.lifeline.clone())
    }
}

impl Drop for Keeper {
    fn drop(&mut self) {
        self.lifeline.close();
    }
}

/// A confined process whose `execve` waits for a supervisor.
pub(crate) struct Waiting {
    answer: Channel,
    listener: OwnedFd,
    pub pid: Pid,
}

impl Waiting {
    /// Its pid as the helper knows it.
    pub fn reapers_pid(&self) -> Result<i32> {
        Status::of(self.pid.as_raw_pid())?.ids("NSpid")?.pop().ok_or_else(|| Error::new("read a pid", "there is none"))
    }

    /// Returns once the program has been executed.
    pub async fn release(self, supervise: impl FnOnce(OwnedFd, Pid) -> Result<Supervisor>) -> Result<Supervisor> {
        let supervisor = supervise(self.listener, self.pid)?;
        self.answer.receive::<Result<()>>().await.step("start a program")?.map_or(Ok(()), |(failure, _)| failure)?;
        Ok(supervisor)
    }
}

impl HelperLink {
    pub async fn start(host: Host, jail: Jail) -> Result<Self> {
        let (channel, theirs) = Channel::open()?;
        // This path stays valid when the binary is replaced or moved.
        let mut child = Command::new("/proc/self/exe")
            .arg0(helper::NAME)
            .arg(helper::ARGUMENT)
            .env_clear()
            .current_dir("/")
            .stdin(theirs)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .step("start the sandbox helper")?;
        let exited = CancellationToken::new();
        let announce = exited.clone().drop_guard();
        tokio::spawn(async move { (child.wait().await, announce).0 });

        let mut link = Self { channel: Arc::new(channel), exits: Exits::default(), host, exited };
        let setup = Setup { host, jail };
        link.channel.send(&setup, &[]).await.step("set up the sandbox helper")?;
        link.channel.reply("set up the sandbox helper").await?;
        link.exits = Exits::told_by(link.channel.clone());
        Ok(link)
    }

    /// Sends a request, and returns the channel on which it will be answered.
    async fn ask(&self, request: Request, descriptors: &[BorrowedFd<'_>]) -> Result<Channel> {
        let (answer, theirs) = Channel::open()?;
        if matches!(request, Request::StartProgram(_)) {
            answer.identify_senders()?;
        }
        let descriptors = [&[theirs.as_fd()], descriptors].concat();
        self.channel.send(&request, &descriptors).await.step("reach the sandbox helper")?;
        Ok(answer)
    }

    pub async fn start_program(&self, program: Program, control: OwnedFd, output: OwnedFd) -> Result<Waiting> {
        let answer = self.ask(Request::StartProgram(program), &[control.as_fd(), output.as_fd()]).await?;
        let attached = answer.reply("confine a program").await?;
        let pid = attached.sender.ok_or_else(|| Error::new("confine a program", "it has no pid"))?;
        let [listener] = attached.exactly()?;
        Ok(Waiting { answer, listener, pid })
    }

    /// Returns once the helper, and so everything below it, is dead.
    pub async fn shut_down(&self) {
        self.channel.close();
        self.exited.cancelled().await;
    }

    pub async fn try_confinement(&self) -> Result<()> {
        self.ask(Request::TryConfinement, &[]).await?.reply("try a zygote's confinement").await.map(drop)
    }

    /// A new keeper and its namespaces, on the tier that has them.
    pub async fn start_keeper(&self) -> Result<(Option<Keeper>, Vec<OwnedFd>)> {
        if self.host.tier == Tier::Landlock {
            return Ok((None, Vec::new()));
        }
        let lifeline = self.ask(Request::StartKeeper, &[]).await?;
        let namespaces: [_; NAMESPACES.len()] = lifeline.reply("start a keeper").await?.exactly()?;
        let mounts = namespaces[MOUNT_NAMESPACE].try_clone().step("keep a mount namespace")?;
        Ok((Some(Keeper { lifeline: Arc::new(lifeline), mounts }), namespaces.into()))
    }

    /// See [`Request::Attach`].
    pub async fn attach(
        &self,
        workspace: Workspace,
        tenure: Tenure,
        sandbox: &[BorrowedFd<'_>],
    ) -> Result<Option<OwnedFd>> {
        let answer = self.ask(Request::Attach(workspace, tenure), sandbox).await?;
        let ruleset = answer.reply("attach a workspace").await?.descriptors.pop();
        // The kernel drops a descriptor that the receiver has no room for.
        if ruleset.is_none() && self.host.landlock_abi > 0 {
            return Err(Error::new("attach a workspace", "its Landlock ruleset did not arrive"));
        }
        Ok(ruleset)
    }
}

impl Drop for HelperLink {
    fn drop(&mut self) {
        self.channel.close();
    }
}
