//! The single-threaded process that starts one zygote and serves its sandboxes.
//!
//! It exits when the executor's end of its channel closes, however that comes about, and takes them all with it. On the
//! `namespaces` tier it is pid 1 over them, so the kernel sees to that. On the other it is their subreaper.

mod attach;
mod fork;
mod jail;
mod keeper;
mod mounts;
mod namespaces;
mod privileges;
mod reaper;
mod subreaper;
mod zygote;

use std::os::fd::{AsFd, OwnedFd};

use self::reaper::Reaper;
use crate::{
    Jail, Tier,
    channel::{Attached, BlockingChannel},
    error::{Error, Result, Step},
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

#[cfg(feature = "test-entry")]
#[used]
// SAFETY: the loader calls each entry of this section as a C function, before `main` and before any thread.
#[unsafe(link_section = ".init_array")]
static BEFORE_MAIN: extern "C" fn() = {
    extern "C" fn enter() {
        run_if_requested();
    }
    enter
};

fn launch(channel: &BlockingChannel) -> Result<()> {
    // A Ctrl-C in the executor's terminal must not kill sandboxes that are still draining.
    nix::unistd::setsid().step("leave the executor's session")?;
    fork::set_name(c"coilpen-helper");
    let Some((setup, _)) = channel.receive::<Setup>()? else { return Ok(()) };
    let serve = || match Helper::new(&setup) {
        Ok(helper) => {
            channel.reply(Ok(Vec::new()));
            // An error here is a broken channel, and leaving is the right answer to that too.
            let _ = helper.serve(channel);
        }
        Err(error) => channel.reply(Err(error)),
    };
    match setup.host.tier {
        Tier::Namespaces => namespaces::run_as_init(setup.host.identity, serve),
        Tier::Landlock => subreaper::run(serve),
    }
}

/// The two mount namespaces of a helper on the `namespaces` tier.
struct Mounts {
    /// Has the host's files. The helper stays here between requests.
    host: OwnedFd,
    /// Zygotes and sandboxes each take a copy of this one.
    jail: OwnedFd,
}

impl Mounts {
    fn build(jail: &Jail) -> Result<Self> {
        let own = namespaces::Own::open()?;
        let host = own.get("mnt")?;
        jail::enter(jail)?;
        let jail = own.get("mnt")?;
        namespaces::enter_mounts(&host)?;
        Ok(Self { host, jail })
    }
}

struct Helper<'a> {
    setup: &'a Setup,
    mounts: Option<Mounts>,
    reaper: Reaper,
}

impl<'a> Helper<'a> {
    fn new(setup: &'a Setup) -> Result<Self> {
        let reaper = Reaper::new()?;
        let mounts = (setup.host.tier == Tier::Namespaces).then(|| Mounts::build(&setup.jail)).transpose()?;
        Ok(Self { setup, mounts, reaper })
    }

    fn serve(&self, channel: &BlockingChannel) -> Result<()> {
        loop {
            self.reaper.until_readable(channel)?;
            let Some((request, attached)) = channel.receive()? else { return Ok(()) };
            self.answer(request, attached)?;
        }
    }

    /// A request that fails is answered with its error. Only a fault that leaves the helper unfit is returned.
    fn answer(&self, request: Request, mut attached: Attached) -> Result<()> {
        if attached.descriptors.is_empty() {
            // The helper is out of descriptors. The executor sees the answer's channel close.
            return Ok(());
        }
        let answer = BlockingChannel(attached.descriptors.remove(0));
        let Setup { host, jail } = self.setup;
        let jail_mounts = self.mounts.as_ref().map(|mounts| &mounts.jail);
        let started = match (request, &self.mounts) {
            (Request::StartProgram(program), _) => attached
                .exactly()
                .and_then(|descriptors| zygote::start(&program, descriptors, self.setup, jail_mounts, &answer)),
            (Request::TryConfinement, _) => zygote::try_confinement(self.setup, jail_mounts, &answer),
            (Request::StartKeeper, Some(mounts)) => keeper::start(host.identity, &mounts.jail, &answer),
            (Request::StartKeeper, None) => Err(Error::new("start a keeper", "this tier has none")),
            (Request::Attach(workspace, tenure), Some(mounts)) => {
                let (scratch_at, abi) = (jail.scratch_for(tenure), host.landlock_abi);
                answer.reply(
                    attached.exactly().and_then(|[sandbox]| attach::by_mounting(&workspace, scratch_at, &sandbox, abi)),
                );
                return namespaces::enter_mounts(&mounts.host);
            }
            (Request::Attach(workspace, _), None) => {
                answer.reply(attach::by_ruleset(&workspace, &attached.descriptors, jail, host.landlock_abi));
                Ok(())
            }
        };
        if let Err(error) = started {
            answer.reply(Err(error));
        }
        Ok(())
    }
}
