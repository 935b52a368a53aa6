//! All the processes of a session's sandbox. None can leave its process group, so they can always be found.

use std::{
    sync::{Arc, Mutex, PoisonError},
    time::{Duration, Instant},
};

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::sync::watch;

use crate::{
    Footprint,
    process::{Process, Status, pids_in, session_of},
    supervisor::{BIRTH, Ward},
};

/// A process may be born long after it was allowed, so a census is never trusted for longer than this.
const CENSUS_LIFE: Duration = Duration::from_secs(1);

/// A handle on them, which can be taken to a thread that may block.
#[derive(Clone)]
pub struct Group {
    ward: Arc<Ward>,
    preloaded_bytes: u64,
    last_birth: watch::Receiver<Option<Instant>>,
    census: Arc<Mutex<(Vec<i32>, Instant)>>,
}

/// What a group holds at one moment.
#[derive(Clone, Copy, Debug, Default)]
pub struct Holding {
    /// Memory beyond the preloaded libraries, by whatever route.
    pub memory_bytes: u64,
    /// How many processes are alive.
    pub processes: u64,
}

impl Group {
    pub(crate) fn new(ward: Arc<Ward>, preloaded_bytes: u64) -> Self {
        let census = Arc::new(Mutex::new((vec![ward.session()], Instant::now())));
        Self { last_birth: ward.last_birth(), ward, preloaded_bytes, census }
    }

    /// Whether it has only ever had its first process. Nothing here blocks then.
    pub fn is_single(&self) -> bool {
        self.last_birth.borrow().is_none()
    }

    /// Resolves when a process has been allowed since the last call.
    pub async fn birth(&mut self) {
        if self.last_birth.changed().await.is_err() {
            std::future::pending().await
        }
    }

    pub(crate) fn pids(&self) -> Vec<i32> {
        let session = self.ward.session();
        let Some(birth) = *self.last_birth.borrow() else { return vec![session] };
        let (pids, taken) = &mut *self.census.lock().unwrap_or_else(PoisonError::into_inner);
        if *taken < birth + BIRTH || taken.elapsed() > CENSUS_LIFE {
            *taken = Instant::now();
            *pids = pids_in(session).collect();
        } else {
            pids.retain(|&pid| session_of(pid) == Some(session));
        }
        pids.clone()
    }

    /// Forks share most of their pages, and telling which is slow. So that is done only if counting them for every
    /// process gives more than `exact_above`. `None` once all are dead.
    pub fn holding(&self, exact_above: u64) -> Option<Holding> {
        let mut alive = Vec::new();
        for (pid, status) in self.pids().into_iter().filter_map(|pid| Some((pid, Status::of(pid).ok()?))) {
            match status.private_bytes() {
                Ok(bytes) => alive.push((pid, status, bytes)),
                // Its first thread has gone. Either it is dying anyway, or the others would run on unwatched.
                Err(_) if status.number("Threads").is_ok_and(|threads| threads > 1) => kill(pid, self.ward.session()),
                Err(_) => {}
            }
        }
        let net = |bytes: u64| bytes.saturating_sub(self.preloaded_bytes).saturating_add(self.ward.shared_bytes());
        let mut memory_bytes = net(alive.iter().map(|(.., bytes)| bytes).sum());
        if alive.len() > 1 && memory_bytes > exact_above {
            let exact = |(pid, status, bytes): &(i32, Status, u64)| status.proportional_bytes(*pid).unwrap_or(*bytes);
            memory_bytes = net(alive.iter().map(exact).sum());
        }
        (!alive.is_empty()).then_some(Holding { memory_bytes, processes: alive.len() as u64 })
    }

    /// What they would hold once this one of them had died. It blocks.
    pub fn holding_without(&self, pid: i32) -> Option<Holding> {
        let Holding { memory_bytes, processes } = self.holding(0)?;
        let freed = Status::of(pid).and_then(|status| status.unshared_bytes(pid)).unwrap_or(0);
        Some(Holding { memory_bytes: memory_bytes.saturating_sub(freed), processes: processes - 1 })
    }

    /// What they have done to the disk.
    pub fn footprint(&self) -> Footprint {
        Footprint::of(self.pids())
    }

    /// Sends SIGINT to all, as a terminal would.
    pub fn interrupt(&self) {
        self.signal(Signal::INT);
    }

    /// Ends a blocking call of the interpreter's, so that it sees a signal which came just before. Others ignore it.
    pub fn nudge(&self) {
        self.signal(Signal::URG);
    }

    pub(crate) fn signal(&self, signal: Signal) {
        // It fails only if none is left.
        let _ = Pid::from_raw(self.ward.session()).map(|group| kill_process_group(group, signal));
    }

    /// Kills every process but these, and waits until they are dead.
    pub(crate) async fn kill_all_but(&self, spared: &[i32]) {
        let session = self.ward.session();
        self.ward.set_barren(true);
        loop {
            let doomed = pids_in(session).filter(|pid| !spared.contains(pid) && !is_zombie(*pid));
            let doomed: Vec<_> = doomed.filter_map(|pid| open(pid, session)).collect();
            if doomed.is_empty() {
                break;
            }
            doomed.iter().for_each(Process::kill);
            for process in &doomed {
                process.dead().await;
            }
        }
        self.ward.set_barren(false);
    }
}

fn is_zombie(pid: i32) -> bool {
    let is_dead = |status: Status| {
        status.field("State").is_ok_and(|state| state.starts_with(['Z', 'X']))
            && status.number("Threads").ok() <= Some(1)
    };
    Status::of(pid).map_or(true, is_dead)
}

/// The pid is checked once it is held, since it may have become another's before that.
pub(crate) fn open(pid: i32, session: i32) -> Option<Process> {
    Process::open(Pid::from_raw(pid)?).ok().filter(|_| session_of(pid) == Some(session))
}

fn kill(pid: i32, session: i32) {
    open(pid, session).inspect(Process::kill);
}
