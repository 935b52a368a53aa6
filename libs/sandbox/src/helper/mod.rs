//! The single-threaded process that starts one zygote and serves its sandboxes.
//!
//! It is pid 1 of a pid namespace that holds them all. It exits when the executor's end of its channel closes, however
//! that comes about, and the kernel then kills the rest.

mod attach;
mod fork;
mod jail;
mod keeper;
mod mounts;
mod namespaces;
mod privileges;
mod zygote;

use std::os::fd::{AsFd, OwnedFd};

use nix::{
    errno::Errno,
    poll::{PollFd, PollFlags, PollTimeout, poll},
    sys::{
        signal::{SigSet, Signal},
        signalfd::{SfdFlags, SignalFd},
    },
};

use crate::{
    channel::{Attached, BlockingChannel},
    error::{Result, Step},
    protocol::{Request, Setup},
};

/// The helper's name in a process list.
pub(crate) const NAME: &str = "coilpen-helper";
/// The one argument that turns the binary into a helper.
pub(crate) const ARGUMENT: &str = "__sandbox-helper";

/// Becomes the helper, never to return, if this process was started as one. Call it first in `main`, while there is
/// only one thread.
pub fn run_if_requested() {
    if std::env::args_os().nth(1).is_none_or(|argument| argument != ARGUMENT) {
        return;
    }
    fork::close_from(3);
    let Ok(channel) = std::io::stdin().as_fd().try_clone_to_owned().map(BlockingChannel) else {
        std::process::exit(1);
    };
    let outcome = launch(&channel);
    let code = i32::from(outcome.is_err());
    if let Err(error) = outcome {
        channel.reply(Err(error));
    }
    std::process::exit(code);
}

fn launch(channel: &BlockingChannel) -> Result<()> {
    // A Ctrl-C in the executor's terminal must not kill sandboxes that are still draining.
    nix::unistd::setsid().step("leave the executor's session")?;
    fork::set_name(c"coilpen-helper");
    let Some((setup, _)) = channel.receive::<Setup>()? else { return Ok(()) };
    namespaces::run_as_init(setup.identity, || match Helper::new(&setup) {
        Ok(helper) => {
            channel.reply(Ok(Vec::new()));
            // An error here is a broken channel, and leaving is the right answer to that too.
            let _ = helper.serve(channel);
        }
        Err(error) => channel.reply(Err(error)),
    })
}

struct Helper<'a> {
    setup: &'a Setup,
    /// The mount namespace with the host's files, where the helper stays between requests.
    host_mounts: OwnedFd,
    /// The mount namespace that zygotes and sandboxes each take a copy of.
    jail_mounts: OwnedFd,
    deaths: SignalFd,
}

impl<'a> Helper<'a> {
    fn new(setup: &'a Setup) -> Result<Self> {
        let sigchld = SigSet::from(Signal::SIGCHLD);
        sigchld.thread_block().step("block SIGCHLD")?;
        let deaths = SignalFd::with_flags(&sigchld, SfdFlags::SFD_CLOEXEC).step("watch for SIGCHLD")?;

        let own = namespaces::Own::open()?;
        let host_mounts = own.get("mnt")?;
        jail::enter(&setup.jail)?;
        let jail_mounts = own.get("mnt")?;
        namespaces::enter_mounts(&host_mounts)?;
        Ok(Self { setup, host_mounts, jail_mounts, deaths })
    }

    fn serve(&self, channel: &BlockingChannel) -> Result<()> {
        loop {
            let mut ready = [channel.0.as_fd(), self.deaths.as_fd()].map(|fd| PollFd::new(fd, PollFlags::POLLIN));
            match poll(&mut ready, PollTimeout::NONE) {
                Err(Errno::EINTR) => continue,
                polled => polled.step("wait for the executor")?,
            };
            if ready[0].any() == Some(true) {
                let Some((request, attached)) = channel.receive()? else { return Ok(()) };
                self.answer(request, attached)?;
            }
            if ready[1].any() == Some(true) {
                self.deaths.read_signal().step("read SIGCHLD")?;
                while let Some(reaped) = fork::reap() {
                    channel.send(&reaped, &[])?;
                }
            }
        }
    }

    /// A request that fails is answered with its error. Only a fault that leaves the helper unfit is returned.
    fn answer(&self, request: Request, mut attached: Attached) -> Result<()> {
        if attached.descriptors.is_empty() {
            // The helper is out of descriptors. The executor sees the answer's channel close.
            return Ok(());
        }
        let answer = BlockingChannel(attached.descriptors.remove(0));
        let identity = self.setup.identity;
        let started = match request {
            Request::StartZygote(program) => attached
                .exactly()
                .and_then(|descriptors| zygote::start(&program, descriptors, identity, &self.jail_mounts, &answer)),
            Request::StartKeeper => keeper::start(identity, &self.jail_mounts, &answer),
            Request::Attach(workspace) => {
                let abi = self.setup.landlock_abi;
                answer.reply(attached.exactly().and_then(|[mounts]| attach::attach(&workspace, &mounts, abi)));
                return namespaces::enter_mounts(&self.host_mounts);
            }
        };
        if let Err(error) = started {
            answer.reply(Err(error));
        }
        Ok(())
    }
}
