//! Answers the system calls that a zygote and its sandboxes may not make without asking.
//!
//! A caller is known by its session. Each sandbox leads one, and cannot leave it, since `setsid` is asked for here too.

mod attributes;
mod connections;
mod intent;
mod refusal;
mod rulings;

use std::{
    collections::HashMap,
    net::TcpStream,
    os::fd::OwnedFd,
    path::PathBuf,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Instant,
};

pub use refusal::{Reason, Refusal};
pub(crate) use rulings::BIRTH;
use rustix::process::Pid;
use tokio::sync::{mpsc, watch};

use self::{
    intent::Intent,
    rulings::{Account, Kernel, Ruling, TaskAccount, ZygoteAccount},
};
use crate::{
    Host, Limits, Tenure, Workspace,
    error::Result,
    process::{self, Status},
    seccomp::{Answer, Call, Listener},
};

enum First {
    Zygote(ZygoteAccount),
    Task(TaskAccount),
}

struct Accounts {
    /// The session of the process that the filter was installed on.
    first_session: i32,
    first: First,
    /// Where the connections of each session go. One that has no entry has no network.
    connections: HashMap<i32, mpsc::Sender<TcpStream>>,
    /// By session.
    sandboxes: HashMap<i32, Account>,
}

/// Serves one zygote's listener, for as long as any process is under its filter.
#[derive(Clone)]
pub(crate) struct Supervisor(Arc<Mutex<Accounts>>);

/// A sandbox's account with its supervisor. Once this is dropped, everything that the sandbox asks for is refused.
pub(crate) struct Ward {
    supervisor: Supervisor,
    session: i32,
}

struct RealKernel;

impl Kernel for RealKernel {
    fn session_of(&self, task: i32) -> Option<i32> {
        process::session_of(task)
    }

    fn threads_of(&self, task: i32) -> Option<u64> {
        Status::of(task).and_then(|status| status.number("Threads")).ok()
    }

    fn tasks_in(&self, session: i32) -> u64 {
        process::pids_in(session).filter_map(|pid| self.threads_of(pid)).sum()
    }
}

impl Supervisor {
    pub fn of_zygote(listener: OwnedFd, zygote: Pid, host: Host) -> Result<Self> {
        Self::start(listener, zygote, host, First::Zygote(ZygoteAccount::default()), None)
    }

    pub fn of_task(
        listener: OwnedFd,
        task: Pid,
        host: Host,
        folders: Vec<PathBuf>,
        connections: Option<mpsc::Sender<TcpStream>>,
    ) -> Result<Self> {
        Self::start(listener, task, host, First::Task(TaskAccount { folders: folders.into(), tasks: 1 }), connections)
    }

    fn start(
        listener: OwnedFd,
        pid: Pid,
        host: Host,
        first: First,
        connections: Option<mpsc::Sender<TcpStream>>,
    ) -> Result<Self> {
        let listener = Arc::new(Listener::new(listener)?);
        let first_session = pid.as_raw_pid();
        let connections = connections.map(|to| (first_session, to)).into_iter().collect();
        let accounts = Accounts { first_session, first, connections, sandboxes: HashMap::new() };
        let supervisor = Self(Arc::new(Mutex::new(accounts)));
        let serving = supervisor.clone();
        tokio::spawn(async move {
            while let Some(call) = listener.next().await {
                serving.serve(&listener, call, host);
            }
        });
        Ok(supervisor)
    }

    fn accounts(&self) -> MutexGuard<'_, Accounts> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn serve(&self, listener: &Arc<Listener>, call: Call, host: Host) {
        // If the caller has died and its id is another's by now, the answer reaches nobody.
        let session = RealKernel.session_of(call.thread).unwrap_or_default();
        let intent = Intent::of(&call, host);
        let ruling = match &mut *self.accounts() {
            Accounts { first_session, first, .. } if *first_session == session => match first {
                First::Zygote(account) => account.rule(intent, call.thread, session),
                First::Task(account) => account.rule(intent, session, &RealKernel),
            },
            Accounts { sandboxes, .. } => match sandboxes.get_mut(&session) {
                Some(account) => account.rule(intent, call.thread, session, &RealKernel),
                None => Ruling::Refuse(Reason::NotOffered),
            },
        };
        let (supervisor, listener) = (self.clone(), listener.clone());
        match ruling {
            Ruling::Answer(answer) => listener.answer(&call, answer),
            Ruling::Refuse(reason) => supervisor.refuse(&listener, &call, session, reason),
            Ruling::Divert => {
                let Some(to) = self.accounts().connections.get(&session).cloned() else {
                    return supervisor.refuse(&listener, &call, session, Reason::Network);
                };
                tokio::task::spawn_blocking(move || listener.answer(&call, connections::divert(&listener, &call, &to)));
            }
            // It looks up a path, which may block.
            Ruling::Broker(change, folders) => drop(tokio::task::spawn_blocking(move || {
                match attributes::apply(&change, &call, &folders, || listener.is_waiting(&call)) {
                    Ok(answer) => listener.answer(&call, answer),
                    Err(reason) => supervisor.refuse(&listener, &call, session, reason),
                }
            })),
        }
    }

    fn refuse(&self, listener: &Listener, call: &Call, session: i32, reason: Reason) {
        // Recorded before the answer, so that it is there when the sandbox reports the error.
        if let Some(account) = self.accounts().sandboxes.get_mut(&session) {
            account.record(Refusal::new(call.number, reason));
        }
        listener.answer(call, Answer::Fail(reason.errno()));
    }

    /// From now on the zygote may start nothing but the forks that it is asked for.
    pub fn zygote_is_loaded(&self) {
        if let First::Zygote(account) = &mut self.accounts().first {
            account.finish_loading();
        }
    }

    pub fn expect_fork(&self) {
        if let First::Zygote(account) = &mut self.accounts().first {
            account.expect_fork();
        }
    }

    /// Opens an account for the sandbox that leads this session.
    pub fn adopt(&self, leader: Pid) -> Ward {
        let session = leader.as_raw_pid();
        self.accounts().sandboxes.insert(session, Account::default());
        Ward { supervisor: self.clone(), session }
    }
}

impl Ward {
    fn with<T: Default>(&self, act: impl FnOnce(&mut Account) -> T) -> T {
        self.supervisor.accounts().sandboxes.get_mut(&self.session).map(act).unwrap_or_default()
    }

    pub fn allow(&self, limits: &Limits, workspace: &Workspace, tenure: Tenure, connections: mpsc::Sender<TcpStream>) {
        self.supervisor.accounts().connections.insert(self.session, connections);
        self.with(|account| account.allow(limits, workspace.folders().cloned().collect(), tenure));
    }

    pub fn session(&self) -> i32 {
        self.session
    }

    /// When it was last allowed a new process.
    pub fn last_birth(&self) -> watch::Receiver<Option<Instant>> {
        self.with(|account| Some(account.last_birth.subscribe())).unwrap_or_else(|| watch::channel(None).1)
    }

    /// While it is barren it may start nothing, so that those who look for its processes find them all.
    pub fn set_barren(&self, is_barren: bool) {
        self.with(|account| account.is_barren = is_barren);
    }

    pub fn forget_refusals(&self) {
        self.with(|account| account.refusals.clear());
    }

    pub fn shared_bytes(&self) -> u64 {
        self.with(|account| account.shared_bytes)
    }

    pub fn refusals(&self) -> Vec<Refusal> {
        self.with(|account| account.refusals.clone())
    }
}

impl Drop for Ward {
    fn drop(&mut self) {
        let mut accounts = self.supervisor.accounts();
        accounts.sandboxes.remove(&self.session);
        accounts.connections.remove(&self.session);
    }
}
