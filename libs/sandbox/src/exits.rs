//! How a sandbox ended, as told by the process that reaped it.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use nix::sys::signal::Signal;
use serde::{Deserialize, Serialize};
use tokio::sync::oneshot;

use crate::{Usage, channel::Channel};

/// One result of `wait4`. A zygote sends it for its children, and a helper for those that outlive the zygote.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Reaped {
    /// In its reaper's pid namespace.
    pub pid: i32,
    pub status: i32,
    pub cpu_micros: u64,
    pub peak_rss_kib: u64,
}

impl Reaped {
    pub fn ending(self) -> Ending {
        let exit = if libc::WIFSIGNALED(self.status) {
            Exit::Signal(libc::WTERMSIG(self.status))
        } else {
            Exit::Code(libc::WEXITSTATUS(self.status))
        };
        let cpu = Duration::from_micros(self.cpu_micros);
        Ending { exit, usage: Usage { cpu, peak_rss_bytes: self.peak_rss_kib.saturating_mul(1024) } }
    }
}

/// Why a process is no more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// It exited with this code.
    Code(i32),
    /// This signal killed it.
    Signal(i32),
}

impl std::fmt::Display for Exit {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match *self {
            Self::Code(code) => write!(formatter, "exit code {code}"),
            Self::Signal(number) => match Signal::try_from(number) {
                Ok(signal) => formatter.write_str(signal.as_str()),
                Err(_) => write!(formatter, "signal {number}"),
            },
        }
    }
}

/// The end of a sandbox.
#[derive(Clone, Copy, Debug)]
pub struct Ending {
    /// Why it ended.
    pub exit: Exit,
    /// What it had used by then.
    pub usage: Usage,
}

/// The sandboxes of one helper whose ends are awaited.
#[derive(Clone, Default)]
pub(crate) struct Exits(Arc<Mutex<HashMap<i32, oneshot::Sender<Ending>>>>);

impl Exits {
    /// Follows a reaper's channel until it closes.
    pub fn told_by(reaper: Arc<Channel>) -> Self {
        let exits = Self::default();
        let told = exits.clone();
        tokio::spawn(async move {
            while let Ok(Some((reaped, _))) = reaper.receive::<Reaped>().await {
                told.announce(reaped);
            }
            // No word will come.
            told.waiting().clear();
        });
        exits
    }

    fn waiting(&self) -> MutexGuard<'_, HashMap<i32, oneshot::Sender<Ending>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn expect(&self, pid: i32) -> oneshot::Receiver<Ending> {
        let (sender, receiver) = oneshot::channel();
        self.waiting().insert(pid, sender);
        receiver
    }

    pub fn announce(&self, reaped: Reaped) {
        if let Some(sender) = self.waiting().remove(&reaped.pid) {
            // Most sandboxes are dropped before they are reaped.
            let _ = sender.send(reaped.ending());
        }
    }
}
