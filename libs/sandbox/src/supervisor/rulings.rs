//! Decides each call. Nothing here acts on a process.

use std::{
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant},
};

use nix::errno::Errno;
use tokio::sync::watch;

use super::{Reason, Refusal, attributes::Change, intent::Intent};
use crate::{Limits, Tenure, seccomp::Answer};

/// The threads and programs that a zygote's libraries may start while they load, as matplotlib does `fc-list`.
const TASKS_WHILE_LOADING: u32 = 64;
/// Enough for a parallel build on a large machine.
const TASKS_OF_A_TASK: u64 = 512;
/// A thread that was admitted may not show in the kernel's count for this long.
pub(crate) const BIRTH: Duration = Duration::from_millis(50);
/// A session that was found at its limit is not counted again for this long.
const RECOUNT: Duration = Duration::from_millis(10);
const PAGE_BYTES: u64 = 4096;

const PROCEED: Ruling = Ruling::Answer(Answer::Proceed);
/// What a file system says of a feature that it lacks, which `shutil` and others take in their stride.
const UNSUPPORTED: Ruling = Ruling::Answer(Answer::Fail(Errno::EOPNOTSUPP));

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Ruling {
    Answer(Answer),
    Refuse(Reason),
    /// Make the change on the caller's behalf, if its file is within these folders.
    Broker(Change, Arc<[PathBuf]>),
    /// Connect the socket to this process.
    Divert,
}

/// What a ruling asks of the kernel.
pub(super) trait Kernel {
    fn session_of(&self, task: i32) -> Option<i32>;
    fn threads_of(&self, task: i32) -> Option<u64>;
    /// It looks at every process on the host.
    fn tasks_in(&self, session: i32) -> u64;
}

/// A zygote, with the programs that it runs and the forks that have no session of their own yet.
pub(super) struct ZygoteAccount {
    loading: bool,
    tasks: u32,
}

impl Default for ZygoteAccount {
    fn default() -> Self {
        Self { loading: true, tasks: TASKS_WHILE_LOADING }
    }
}

impl ZygoteAccount {
    pub fn finish_loading(&mut self) {
        *self = Self { loading: false, tasks: 0 };
    }

    pub fn expect_fork(&mut self) {
        self.tasks = self.tasks.saturating_add(1);
    }

    pub fn rule(&mut self, intent: Intent, thread: i32, zygote: i32) -> Ruling {
        match intent {
            Intent::NewThread | Intent::NewProcess if self.tasks > 0 => {
                self.tasks -= 1;
                PROCEED
            }
            Intent::NewProgram | Intent::SharedMemory(_) | Intent::Message if self.loading => PROCEED,
            Intent::NewSession if thread != zygote => PROCEED,
            // `abort` and `raise`.
            Intent::Signal(target) if target == zygote => PROCEED,
            // A zygote has no file that matters but its caches, and they do not need it.
            Intent::Attributes(_) => Ruling::Answer(Answer::Fail(Errno::ENOENT)),
            Intent::Unsupported => UNSUPPORTED,
            Intent::Forbidden(reason) => Ruling::Refuse(reason),
            _ => Ruling::Refuse(Reason::NotOffered),
        }
    }
}

/// A [`crate::Task`], with every process that it starts.
pub(super) struct TaskAccount {
    pub folders: Arc<[PathBuf]>,
    /// At least as many as there are.
    pub tasks: u64,
}

impl TaskAccount {
    pub fn rule(&mut self, intent: Intent, session: i32, kernel: &impl Kernel) -> Ruling {
        match intent {
            Intent::NewThread | Intent::NewProcess => {
                // Counting is slow, so it waits until the limit may have been reached.
                if self.tasks >= TASKS_OF_A_TASK {
                    self.tasks = kernel.tasks_in(session);
                }
                self.tasks += 1;
                if self.tasks <= TASKS_OF_A_TASK { PROCEED } else { Ruling::Refuse(Reason::TooManyTasks) }
            }
            Intent::NewProgram | Intent::SharedMemory(_) | Intent::Message => PROCEED,
            Intent::SocketOption => Ruling::Answer(Answer::Done),
            // Build tools ask for these out of habit, and do as well without.
            Intent::NewSession | Intent::Forbidden(Reason::NewSession) => Ruling::Answer(Answer::Done),
            Intent::Signal(target) if target == 0 || kernel.session_of(target) == Some(session) => PROCEED,
            Intent::Signal(_) => Ruling::Refuse(Reason::ForeignProcess),
            Intent::Connect => Ruling::Divert,
            Intent::Attributes(change) => Ruling::Broker(change, self.folders.clone()),
            Intent::Unsupported => UNSUPPORTED,
            Intent::Forbidden(reason) => Ruling::Refuse(reason),
        }
    }
}

/// A sandbox. It is allowed nothing until its hand-over.
#[derive(Default)]
pub(super) struct Account {
    tasks: u64,
    memory_bytes: u64,
    folders: Arc<[PathBuf]>,
    /// The threads that were lately allowed to start another.
    parents: Vec<(i32, Instant)>,
    /// Every shared anonymous mapping so far. Nothing is refunded: its pages outlive the unmapping of a part.
    pub shared_bytes: u64,
    pub refusals: Vec<Refusal>,
    tenure: Tenure,
    /// At least as many as the tasks that a session has been allowed and that still live.
    admitted: u64,
    found_full: Option<Instant>,
    pub last_birth: watch::Sender<Option<Instant>>,
    pub is_barren: bool,
}

impl Account {
    pub fn allow(&mut self, limits: &Limits, folders: Arc<[PathBuf]>, tenure: Tenure) {
        (self.tenure, self.admitted) = (tenure, 1);
        (self.tasks, self.memory_bytes, self.folders) = (limits.tasks, limits.memory_bytes, folders);
    }

    pub fn record(&mut self, refusal: Refusal) {
        self.refusals.retain(|earlier| earlier.reason != refusal.reason);
        self.refusals.push(refusal);
    }

    pub fn rule(&mut self, intent: Intent, thread: i32, session: i32, kernel: &impl Kernel) -> Ruling {
        let is_session = self.tenure == Tenure::Session;
        match intent {
            Intent::NewThread | Intent::NewProcess if is_session => self.admit_task(intent, thread, session, kernel),
            Intent::NewProgram if is_session => PROCEED,
            // Shells and `subprocess` ask for these out of habit. One group signal must still reach every process.
            Intent::NewSession | Intent::Forbidden(Reason::NewSession) if is_session => Ruling::Answer(Answer::Done),
            // This is how a program learns that its child has gone.
            Intent::Signal(target) if is_session && target > 0 && kernel.session_of(target).is_none() => {
                Ruling::Answer(Answer::Fail(Errno::ESRCH))
            }
            Intent::NewThread => self.admit_thread(thread, kernel),
            Intent::NewProcess | Intent::NewProgram => Ruling::Refuse(Reason::NewProcess),
            Intent::NewSession => Ruling::Refuse(Reason::NewSession),
            // The sandbox's process group has its session's number.
            Intent::Signal(target) if target == 0 || target == -session => PROCEED,
            Intent::Signal(target) if kernel.session_of(target) == Some(session) => PROCEED,
            Intent::Signal(_) => Ruling::Refuse(Reason::ForeignProcess),
            Intent::SharedMemory(length) => self.admit_mapping(length),
            Intent::Connect => Ruling::Divert,
            Intent::SocketOption => Ruling::Answer(Answer::Done),
            Intent::Message => Ruling::Refuse(Reason::NotOffered),
            Intent::Attributes(change) => Ruling::Broker(change, self.folders.clone()),
            Intent::Unsupported => UNSUPPORTED,
            Intent::Forbidden(reason) => Ruling::Refuse(reason),
        }
    }

    fn admit_thread(&mut self, parent: i32, kernel: &impl Kernel) -> Ruling {
        self.forget_births_by(parent);
        let live = kernel.threads_of(parent).unwrap_or(u64::MAX);
        if live.saturating_add(self.parents.len() as u64) >= self.tasks {
            return Ruling::Refuse(Reason::TooManyTasks);
        }
        self.parents.push((parent, Instant::now()));
        PROCEED
    }

    fn admit_task(&mut self, intent: Intent, parent: i32, session: i32, kernel: &impl Kernel) -> Ruling {
        self.forget_births_by(parent);
        // Counting is slow, so it waits until the limit may have been reached.
        if self.admitted >= self.tasks && self.found_full.is_none_or(|when| when.elapsed() >= RECOUNT) {
            self.admitted = kernel.tasks_in(session) + self.parents.len() as u64;
            self.found_full = (self.admitted >= self.tasks).then(Instant::now);
        }
        if self.admitted >= self.tasks || self.is_barren {
            return Ruling::Refuse(Reason::TooManyTasks);
        }
        self.admitted += 1;
        self.parents.push((parent, Instant::now()));
        if intent == Intent::NewProcess {
            self.last_birth.send_replace(Some(Instant::now()));
        }
        PROCEED
    }

    /// A thread makes one call at a time, so whatever the caller was last allowed is in the kernel's count by now.
    fn forget_births_by(&mut self, parent: i32) {
        self.parents.retain(|&(other, when)| other != parent && when.elapsed() < BIRTH);
    }

    fn admit_mapping(&mut self, length: u64) -> Ruling {
        let total = self.shared_bytes.saturating_add(length.checked_next_multiple_of(PAGE_BYTES).unwrap_or(u64::MAX));
        if total > self.memory_bytes {
            return Ruling::Refuse(Reason::TooMuchMemory);
        }
        self.shared_bytes = total;
        PROCEED
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SESSION: i32 = 100;

    /// Tasks 100 to 109 are the sandbox's.
    struct Threads(u64);

    impl Kernel for Threads {
        fn session_of(&self, task: i32) -> Option<i32> {
            (task > 0).then_some(task / 10 * 10)
        }

        fn threads_of(&self, _: i32) -> Option<u64> {
            Some(self.0)
        }

        fn tasks_in(&self, _: i32) -> u64 {
            self.0
        }
    }

    fn account() -> Account {
        let mut account = Account::default();
        let limits =
            Limits { cpu_seconds: 1, memory_bytes: 3 * PAGE_BYTES, file_size_bytes: 1, open_files: 1, tasks: 4 };
        account.allow(&limits, Arc::default(), Tenure::Run);
        account
    }

    #[test]
    fn a_signal_reaches_only_the_sandboxs_own_tasks_and_group() {
        let rule = |target| account().rule(Intent::Signal(target), 101, SESSION, &Threads(1));
        for own in [0, 100, 103, -100] {
            assert_eq!(rule(own), PROCEED);
        }
        for foreign in [1, 99, 110, -1, -110, i32::MIN] {
            assert_eq!(rule(foreign), Ruling::Refuse(Reason::ForeignProcess));
        }
    }

    #[test]
    fn one_thread_can_start_others_right_up_to_the_limit() {
        let mut account = account();
        let rulings = [1, 2, 3, 4].map(|live| account.rule(Intent::NewThread, 100, SESSION, &Threads(live)));
        assert_eq!(rulings, [PROCEED, PROCEED, PROCEED, Ruling::Refuse(Reason::TooManyTasks)]);
    }

    #[test]
    fn a_thread_that_another_is_about_to_start_counts_already() {
        let mut account = account();
        account.parents.push((101, Instant::now() + Duration::from_secs(3600)));
        assert_eq!(account.rule(Intent::NewThread, 100, SESSION, &Threads(3)), Ruling::Refuse(Reason::TooManyTasks));
    }

    #[test]
    fn a_session_can_start_any_number_of_processes_in_turn_and_only_so_many_at_once() {
        let mut account = Account { tenure: Tenure::Session, ..account() };
        let mut admitted = |live| {
            (0..100).filter(|_| account.rule(Intent::NewProcess, 100, SESSION, &Threads(live)) == PROCEED).count()
        };
        assert_eq!(admitted(2), 100);
        assert!(admitted(4) < 4);
    }

    #[test]
    fn shared_mappings_add_up_by_whole_pages() {
        let mut account = account();
        let mut map = |length| account.rule(Intent::SharedMemory(length), 100, SESSION, &Threads(1));
        assert_eq!(map(u64::MAX), Ruling::Refuse(Reason::TooMuchMemory));
        assert_eq!([map(1), map(PAGE_BYTES + 1), map(1)], [PROCEED, PROCEED, Ruling::Refuse(Reason::TooMuchMemory)]);
    }

    #[test]
    fn a_task_can_start_any_number_of_processes_in_turn_and_only_so_many_at_once() {
        let mut task = TaskAccount { folders: Arc::default(), tasks: 1 };
        let mut admitted =
            |live| (0..2000).filter(|_| task.rule(Intent::NewProcess, SESSION, &Threads(live)) == PROCEED).count();
        assert_eq!(admitted(3), 2000);
        assert!(admitted(TASKS_OF_A_TASK) < TASKS_OF_A_TASK as usize);
    }

    #[test]
    fn a_loaded_zygote_forks_once_for_each_request_and_runs_no_program() {
        let mut zygote = ZygoteAccount::default();
        assert_eq!(zygote.rule(Intent::NewProgram, 7, 7), PROCEED);
        zygote.finish_loading();
        zygote.expect_fork();
        assert_eq!(zygote.rule(Intent::NewProcess, 7, 7), PROCEED);
        for intent in [Intent::NewProcess, Intent::NewThread, Intent::NewProgram, Intent::Signal(1), Intent::Signal(-1)]
        {
            assert!(matches!(zygote.rule(intent, 7, 7), Ruling::Refuse(_)));
        }
    }
}
