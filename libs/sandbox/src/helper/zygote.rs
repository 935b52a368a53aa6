//! Jails a zygote or a task and executes it. Packages are untrusted, so all of this comes before the program starts.

use std::{
    convert::Infallible,
    fs::File,
    os::{
        fd::{AsRawFd, OwnedFd},
        unix::process::CommandExt,
    },
    path::Path,
    process::Command,
    sync::mpsc,
    thread,
};

use nix::{
    errno::Errno,
    sched::{CloneFlags, unshare},
    sys::{
        prctl,
        signal::{SigHandler, SigSet, Signal, signal},
    },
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
    Identity, Jail,
    channel::BlockingChannel,
    error::{Error, Result, Step},
    layout,
    protocol::{Program, Role, Setup},
    ruleset::{Grant, Rules},
    seccomp,
};

/// Where the zygote finds its control socket.
const CONTROL_DESCRIPTOR: i32 = 3;
/// What a zygote, or each process of a task, may allocate.
const MEMORY_BYTES: u64 = 4 << 30;

pub(super) fn start(
    program: &Program,
    [control, output]: [OwnedFd; 2],
    setup: &Setup,
    jail_mounts: Option<&OwnedFd>,
    answer: &BlockingChannel,
) -> Result<()> {
    // With namespaces every sandbox is pid 2 in its own. OpenSSL and `tempfile` reseed only when their pid changes, so
    // the zygote must not be pid 2 in the helper's.
    fork::spawn(CloneFlags::empty(), || {}).step("fork")?;
    let become_zygote = || -> Result<Infallible> {
        prepare(&control, &output, &program.role)?;
        confine(&program.executable, &program.role, setup, jail_mounts, answer)?;
        let mut command = Command::new(&program.executable);
        if let Role::Task { folder } = &program.role {
            command.current_dir(folder);
        }
        let error = command.args(&program.arguments).env_clear().envs(program.environment.iter().cloned()).exec();
        Err(Error::new(format!("execute {} in the jail", program.executable.display()), error))
    };
    let child = || answer.reply(become_zygote().map(|never| match never {}));
    fork::spawn(CloneFlags::empty(), child).step("fork").map(drop)
}

pub(super) fn try_confinement(setup: &Setup, jail_mounts: Option<&OwnedFd>, answer: &BlockingChannel) -> Result<()> {
    let child = || {
        confine(Path::new("/"), &Role::Zygote, setup, jail_mounts, answer)
            .unwrap_or_else(|error| answer.reply(Err(error)))
    };
    fork::spawn(CloneFlags::empty(), child).step("fork").map(drop)
}

/// Sends the seccomp listener to the executor.
fn confine(
    executable: &Path,
    role: &Role,
    Setup { host, jail }: &Setup,
    jail_mounts: Option<&OwnedFd>,
    answer: &BlockingChannel,
) -> Result<()> {
    match jail_mounts {
        Some(mounts) => enter_jail(executable, role, host.identity, mounts)?,
        None => enter_ruleset(jail, role, host.landlock_abi)?,
    }
    // Under the filter, sending the listener would wait for an answer from the listener. A thread that is started
    // first is not under it, and is gone before anything untrusted runs.
    let (hand_over, handed) = mpsc::channel();
    thread::scope(|scope| {
        let courier = move || handed.recv().map(|listener| answer.reply(Ok(vec![listener])));
        thread::Builder::new().spawn_scoped(scope, courier).step("start a thread")?;
        { hand_over }.send(seccomp::confine(*host, role)?).step("pass the listener on")
    })
}

fn enter_ruleset(jail: &Jail, role: &Role, landlock_abi: u8) -> Result<()> {
    let mut rules = Rules::for_jail(landlock_abi, jail)?;
    jail.workspace_roots.iter().try_for_each(|root| rules.allow(root, Grant::Write))?;
    jail.writable.iter().try_for_each(|folder| rules.allow(folder, Grant::Build))?;
    // So that each fork can be left a few entries of its own. Landlock keeps the zygote from other processes' memory,
    // environment and descriptors even so.
    if *role == Role::Zygote {
        rules.allow("/proc", Grant::Read)?;
    }
    rules.enforce()?;
    // Under `no_new_privs`, which Landlock has just set, not even uid 0 gets them back from `execve`.
    privileges::keep_only(CapabilitySet::empty())?;
    // A zygote is of no use without its helper, and the executor replaces both when it dies.
    prctl::set_pdeathsig(Signal::SIGKILL).step("tie a zygote to its helper")
}

fn enter_jail(executable: &Path, role: &Role, identity: Identity, jail_mounts: &OwnedFd) -> Result<()> {
    // A real /proc would show a zygote every sandbox.
    let real_proc = if *role == Role::Zygote { None } else { Detached::proc()? };
    namespaces::enter_mounts(jail_mounts)?;
    let fresh =
        CloneFlags::CLONE_NEWNS | CloneFlags::CLONE_NEWNET | CloneFlags::CLONE_NEWIPC | CloneFlags::CLONE_NEWUTS;
    unshare(fresh).step("create a zygote's namespaces")?;
    sethostname("sandbox").step("set the host name")?;

    if let Some(proc) = real_proc {
        proc.attach("/proc")?;
    } else {
        // The dynamic loader needs only this link, to expand `$ORIGIN`.
        let proc = Detached::create("tmpfs", &[("mode", "0755")], mounts::WRITABLE).step("create a tmpfs")?;
        proc.attach("/proc")?;
        jail::link(Path::new("/proc/self/exe"), executable)?;
        proc.restrict(mounts::READ_ONLY).step("make /proc read-only")?;
    }

    privileges::become_sandbox_user(identity)?;
    Detached::memory_folder()?.attach(layout::HOME)?;
    Detached::memory_folder()?.attach(layout::SHARED_MEMORY)?;
    if *role != Role::Zygote {
        return privileges::keep_only(CapabilitySet::empty());
    }
    // For `setns` alone: it counts only in the helper's user namespace, and seccomp refuses its other uses.
    privileges::keep_only(CapabilitySet::SYS_ADMIN)?;
    configure_capability_in_ambient_set(CapabilitySet::SYS_ADMIN, true).step("pass a capability on")
}

fn prepare(control: &OwnedFd, output: &OwnedFd, role: &Role) -> Result<()> {
    // If memory runs out faster than the executor can act, the kernel should kill a sandbox and not the executor. Some
    // container runtimes forbid even this.
    let _ = std::fs::write("/proc/self/oom_score_adj", "1000");
    setsid().step("start a session")?;
    reset_signals()?;
    // A limit of 1 also stops a dump that the host pipes to a program, which 0 does not.
    cap(Resource::Core, 1)?;
    // This is also the size of each thread's stack, which counts as memory.
    cap(Resource::Stack, 8 << 20)?;
    // A sandbox's limit comes on top of what its zygote has loaded, so there only the soft limit may be set.
    limit_softly(Resource::Data, MEMORY_BYTES)?;
    if *role != Role::Zygote {
        cap(Resource::Data, MEMORY_BYTES)?;
        cap(Resource::Fsize, MEMORY_BYTES)?;
    }

    let null = File::open("/dev/null").step_on("open", "/dev/null")?;
    dup2_stdin(null).and_then(|()| dup2_stdout(output)).and_then(|()| dup2_stderr(output)).step("redirect output")?;
    // SAFETY: this replaces the helper's channel, which this copy of the helper never uses or drops.
    Errno::result(unsafe { libc::dup2(control.as_raw_fd(), CONTROL_DESCRIPTOR) }).step("pass the control socket on")?;
    Ok(())
}

/// An ignored or blocked signal stays so across `execve`, and code must not depend on how the executor was started.
fn reset_signals() -> Result<()> {
    for which in Signal::iterator().filter(|which| !matches!(which, Signal::SIGKILL | Signal::SIGSTOP)) {
        // SAFETY: no handler is installed.
        unsafe { signal(which, SigHandler::SigDfl) }.step("reset a signal")?;
    }
    SigSet::empty().thread_set_mask().step("unblock signals")
}

fn limit_softly(resource: Resource, value: u64) -> Result<()> {
    let maximum = getrlimit(resource).maximum;
    setrlimit(resource, Rlimit { current: Some(maximum.map_or(value, |ceiling| ceiling.min(value))), maximum })
        .step("set a zygote's limits")
}

fn cap(resource: Resource, value: u64) -> Result<()> {
    let value = Some(getrlimit(resource).maximum.map_or(value, |ceiling| ceiling.min(value)));
    setrlimit(resource, Rlimit { current: value, maximum: value }).step("set a zygote's limits")
}
