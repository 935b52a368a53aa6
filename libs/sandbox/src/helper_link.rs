//! The executor's handle on a helper.

use std::{
    os::fd::{AsFd, BorrowedFd, OwnedFd},
    process::Stdio,
    sync::Arc,
};

use tokio::process::Command;

use crate::{
    Host, Jail, Workspace,
    channel::Channel,
    error::{Result, Step},
    exits::{Exits, Reaped},
    helper,
    protocol::{MOUNT_NAMESPACE, NAMESPACES, Program, Request, Setup},
};

/// A running helper. Dropping this ends it, and everything that it started.
pub(crate) struct HelperLink {
    channel: Arc<Channel>,
    pub exits: Exits,
}

/// A running keeper. Dropping this ends it, and the kernel then kills all else in its pid namespace.
pub(crate) struct Keeper {
    _lifeline: Channel,
    mounts: OwnedFd,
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
        tokio::spawn(async move { child.wait().await });

        let link = Self { channel: Arc::new(channel), exits: Exits::default() };
        let setup = Setup { identity: host.identity, jail, landlock_abi: host.landlock_abi };
        link.channel.send(&setup, &[]).await.step("set up the sandbox helper")?;
        link.channel.reply("set up the sandbox helper").await?;

        let (channel, exits) = (link.channel.clone(), link.exits.clone());
        tokio::spawn(async move {
            while let Ok(Some((reaped, _))) = channel.receive::<Reaped>().await {
                exits.announce(reaped);
            }
            exits.abandon();
        });
        Ok(link)
    }

    /// Sends a request, and returns the channel on which it will be answered.
    async fn ask(&self, request: Request, descriptors: &[BorrowedFd<'_>]) -> Result<Channel> {
        let (answer, theirs) = Channel::open()?;
        let descriptors = [&[theirs.as_fd()], descriptors].concat();
        self.channel.send(&request, &descriptors).await.step("reach the sandbox helper")?;
        Ok(answer)
    }

    pub async fn start_zygote(&self, program: Program, control: OwnedFd, output: OwnedFd) -> Result<()> {
        let answer = self.ask(Request::StartZygote(program), &[control.as_fd(), output.as_fd()]).await?;
        answer.receive::<Result<()>>().await.step("start a zygote")?.map_or(Ok(()), |(failure, _)| failure)
    }

    /// A new keeper, and its namespaces.
    pub async fn start_keeper(&self) -> Result<(Keeper, [OwnedFd; NAMESPACES.len()])> {
        let lifeline = self.ask(Request::StartKeeper, &[]).await?;
        let namespaces = lifeline.reply("start a keeper").await?.exactly()?;
        let mounts = namespaces[MOUNT_NAMESPACE].try_clone().step("keep a mount namespace")?;
        Ok((Keeper { _lifeline: lifeline, mounts }, namespaces))
    }

    /// Mounts a workspace in a keeper's namespace, and returns the ruleset for its sandbox if there is one.
    pub async fn attach(&self, keeper: &Keeper, workspace: Workspace) -> Result<Option<OwnedFd>> {
        let answer = self.ask(Request::Attach(workspace), &[keeper.mounts.as_fd()]).await?;
        Ok(answer.reply("attach a workspace").await?.descriptors.pop())
    }
}

impl Drop for HelperLink {
    fn drop(&mut self) {
        self.channel.close();
    }
}
