//! Reaps a helper's or a keeper's children, and tells the executor how each ended.

use std::os::fd::AsFd;

use nix::{
    errno::Errno,
    poll::{PollFd, PollFlags, PollTimeout, poll},
    sys::{
        signal::{SigSet, Signal},
        signalfd::{SfdFlags, SignalFd},
    },
};

use super::fork;
use crate::{
    channel::BlockingChannel,
    error::{Result, Step},
};

pub(super) struct Reaper(SignalFd);

impl Reaper {
    pub fn new() -> Result<Self> {
        let sigchld = SigSet::from(Signal::SIGCHLD);
        sigchld.thread_block().step("block SIGCHLD")?;
        SignalFd::with_flags(&sigchld, SfdFlags::SFD_CLOEXEC).step("watch for SIGCHLD").map(Self)
    }

    /// Reports deaths on `channel` until the executor writes to it or closes it.
    pub fn until_readable(&self, channel: &BlockingChannel) -> Result<()> {
        loop {
            let mut ready = [channel.0.as_fd(), self.0.as_fd()].map(|fd| PollFd::new(fd, PollFlags::POLLIN));
            match poll(&mut ready, PollTimeout::NONE) {
                Err(Errno::EINTR) => continue,
                polled => polled.step("wait for the executor")?,
            };
            if ready[1].any() == Some(true) {
                self.0.read_signal().step("read SIGCHLD")?;
                while let Some(reaped) = fork::reap() {
                    channel.send(&reaped, &[])?;
                }
            }
            if ready[0].any() == Some(true) {
                return Ok(());
            }
        }
    }
}
