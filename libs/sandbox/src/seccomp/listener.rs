//! The descriptor through which the kernel hands over the calls that the allowlist does not settle.

use std::{
    io,
    os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd},
};

use nix::{
    errno::Errno,
    poll::{PollFd, PollFlags, PollTimeout, poll},
};
use tokio::io::{Interest, unix::AsyncFd};

use crate::{channel::watch, error::Result};

/// A system call that is waiting for an answer.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Call {
    pub id: u64,
    /// The calling thread, in the executor's pid namespace.
    pub thread: i32,
    pub number: i64,
    pub arguments: [u64; 6],
}

impl Call {
    /// An argument that the kernel reads as a C `int`, ignoring the upper half.
    pub fn int(&self, index: usize) -> i32 {
        self.arguments[index] as i32
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Answer {
    /// Let the kernel make the call. This is safe only on grounds of its registers: the caller's other threads can
    /// change its memory after it has been read.
    Proceed,
    /// Return 0 without making it.
    Done,
    Fail(Errno),
}

pub(crate) struct Listener(AsyncFd<OwnedFd>);

impl Listener {
    pub fn new(descriptor: OwnedFd) -> Result<Self> {
        watch(descriptor, Interest::READABLE).map(Self)
    }

    /// The next call, or `None` once no process is left under the filter.
    pub async fn next(&self) -> Option<Call> {
        loop {
            if let Some(call) = self.0.async_io(Interest::READABLE, receive).await.ok()? {
                return Some(call);
            }
        }
    }

    /// Whether the caller is still waiting, and so whether its thread id still means it.
    pub fn is_waiting(&self, call: &Call) -> bool {
        // SAFETY: the kernel reads one id.
        unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &call.id) == 0 }
    }

    /// Puts `with` in the caller's table in place of its descriptor `number`. `flags` is O_CLOEXEC or 0.
    pub fn replace_descriptor(&self, call: &Call, number: i32, with: BorrowedFd<'_>, flags: i32) -> nix::Result<()> {
        let request = libc::seccomp_notif_addfd {
            id: call.id,
            flags: libc::SECCOMP_ADDFD_FLAG_SETFD as u32,
            srcfd: with.as_raw_fd() as u32,
            newfd: number as u32,
            newfd_flags: flags as u32,
        };
        // SAFETY: the kernel reads one request.
        Errno::result(unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_ADDFD, &request) }).map(drop)
    }

    pub fn answer(&self, call: &Call, answer: Answer) {
        let (error, flags) = match answer {
            Answer::Proceed => (0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Answer::Done => (0, 0),
            Answer::Fail(errno) => (-(errno as i32), 0),
        };
        let response = libc::seccomp_notif_resp { id: call.id, val: 0, error, flags };
        // SAFETY: the kernel reads one response. It fails only if the caller has stopped waiting.
        unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &response) };
    }
}

/// `None` if the caller was interrupted in the meantime.
fn receive(listener: &OwnedFd) -> io::Result<Option<Call>> {
    // The ioctl blocks whatever the descriptor's flags say, so look first.
    let mut ready = [PollFd::new(listener.as_fd(), PollFlags::POLLIN)];
    if poll(&mut ready, PollTimeout::ZERO).is_err() {
        return Ok(None);
    }
    match ready[0].revents().unwrap_or(PollFlags::POLLHUP) {
        events if events.contains(PollFlags::POLLIN) => {}
        events if events.contains(PollFlags::POLLHUP) => return Err(io::ErrorKind::BrokenPipe.into()),
        // A signal came while the kernel waited for the listener's lock.
        events if events.contains(PollFlags::POLLERR) => return Ok(None),
        _ => return Err(io::ErrorKind::WouldBlock.into()),
    }
    // SAFETY: the structure is plain integers, and the kernel requires it zeroed.
    let mut notice: libc::seccomp_notif = unsafe { std::mem::zeroed() };
    // SAFETY: the request's number carries the size of this structure, and the kernel writes no more.
    match Errno::result(unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &mut notice) }) {
        Ok(_) => {
            let libc::seccomp_notif { id, pid, data, .. } = notice;
            Ok(Some(Call { id, thread: pid as i32, number: data.nr.into(), arguments: data.args }))
        }
        Err(Errno::ENOENT | Errno::EINTR) => Ok(None),
        Err(errno) => Err(errno.into()),
    }
}
