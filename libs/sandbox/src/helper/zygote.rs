//! Jails a zygote and executes it. Its packages are untrusted, so all of this comes before the interpreter starts.

use std::{
    convert::Infallible,
    fs::File,
    os::{
        fd::{AsRawFd, OwnedFd},
        unix::process::CommandExt,
    },
    path::Path,
    process::Command,
};

use nix::{
    errno::Errno,
    sched::{CloneFlags, unshare},
    sys::signal::{SigHandler, SigSet, Signal, signal},
    unistd::{dup2_stderr, dup2_stdin, dup2_stdout, sethostname, setsid},
};
use rustix::{
    process::{Resource, Rlimit, getrlimit, setrlimit},
    thread::{CapabilitySet, configure_capability_in_ambient_set},
};

use super::{
    fork, jail,
    mounts::{self, Detached},
    namespaces, privileges,
};
use crate::{
    Identity,
    channel::BlockingChannel,
    error::{Error, Result, Step},
    layout,
    protocol::Program,
    seccomp,
};

/// Where the zygote finds its control socket.
const CONTROL_DESCRIPTOR: i32 = 3;

pub(super) fn start(
    program: &Program,
    [control, output]: [OwnedFd; 2],
    identity: Identity,
    jail_mounts: &OwnedFd,
    answer: &BlockingChannel,
) -> Result<()> {
    // Every sandbox is pid 2 in its own namespace. OpenSSL and `tempfile` reseed only when their pid changes, so the
    // zygote must not be pid 2 in this one.
    fork::spawn(CloneFlags::empty(), || {}).step("fork")?;
    fork::spawn(CloneFlags::empty(), || {
        let Err(error) = enter_jail(program, identity, jail_mounts).and_then(|()| execute(program, &control, &output));
        answer.reply(Err(error));
    })
    .step("fork")
    .map(drop)
}

fn enter_jail(program: &Program, identity: Identity, jail_mounts: &OwnedFd) -> Result<()> {
    namespaces::enter_mounts(jail_mounts)?;
    let fresh =
        CloneFlags::CLONE_NEWNS | CloneFlags::CLONE_NEWNET | CloneFlags::CLONE_NEWIPC | CloneFlags::CLONE_NEWUTS;
    unshare(fresh).step("create a zygote's namespaces")?;
    sethostname("sandbox").step("set the host name")?;

    // A real /proc would show the zygote every sandbox. The dynamic loader needs only this link, to expand `$ORIGIN`.
    let proc = Detached::create("tmpfs", &[("mode", "0755")], mounts::WRITABLE).step("create a tmpfs")?;
    proc.attach("/proc")?;
    jail::link(Path::new("/proc/self/exe"), &program.executable)?;
    proc.restrict(mounts::READ_ONLY).step("make /proc read-only")?;

    privileges::become_sandbox_user(identity)?;
    Detached::memory_folder()?.attach(layout::HOME)?;
    Detached::memory_folder()?.attach(layout::SHARED_MEMORY)?;
    // For `setns` alone: it counts only in the helper's user namespace, and seccomp refuses its other uses.
    privileges::keep_only(CapabilitySet::SYS_ADMIN)?;
    configure_capability_in_ambient_set(CapabilitySet::SYS_ADMIN, true).step("pass a capability on")
}

fn execute(program: &Program, control: &OwnedFd, output: &OwnedFd) -> Result<Infallible> {
    setsid().step("start a session")?;
    reset_signals()?;
    // A limit of 1 also stops a dump that the host pipes to a program, which 0 does not.
    cap(Resource::Core, 1)?;
    // This is also the size of each thread's stack, which counts as memory.
    cap(Resource::Stack, 8 << 20)?;

    let null = File::open("/dev/null").step_on("open", "/dev/null")?;
    dup2_stdin(null).and_then(|()| dup2_stdout(output)).and_then(|()| dup2_stderr(output)).step("redirect output")?;
    // SAFETY: this replaces the helper's channel, which this copy of the helper never uses or drops.
    Errno::result(unsafe { libc::dup2(control.as_raw_fd(), CONTROL_DESCRIPTOR) }).step("pass the control socket on")?;

    seccomp::confine_zygote()?;
    let mut command = Command::new(&program.executable);
    let error = command.args(&program.arguments).env_clear().envs(program.environment.iter().cloned()).exec();
    Err(Error::new(format!("execute {} in the jail", program.executable.display()), error))
}

/// An ignored or blocked signal stays so across `execve`, and code must not depend on how the executor was started.
fn reset_signals() -> Result<()> {
    for which in Signal::iterator().filter(|which| !matches!(which, Signal::SIGKILL | Signal::SIGSTOP)) {
        // SAFETY: no handler is installed.
        unsafe { signal(which, SigHandler::SigDfl) }.step("reset a signal")?;
    }
    SigSet::empty().thread_set_mask().step("unblock signals")
}

fn cap(resource: Resource, value: u64) -> Result<()> {
    let value = Some(getrlimit(resource).maximum.map_or(value, |ceiling| ceiling.min(value)));
    setrlimit(resource, Rlimit { current: value, maximum: value }).step("set a zygote's limits")
}
