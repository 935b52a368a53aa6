//! Answers the calls that a sandbox's watchlist hands over.

use std::{
    io,
    os::fd::{AsFd, AsRawFd, OwnedFd},
    sync::{Arc, Mutex, PoisonError},
};

use nix::{
    errno::Errno,
    poll::{PollFd, PollFlags, PollTimeout, poll},
};
use tokio::{io::Interest, task::AbortHandle};

use super::watchlist::{Refusal, judge};
use crate::{channel::watch, error::Result};

/// Serves one listener until dropped. With no listener, every watched call fails with ENOSYS.
pub(crate) struct Supervisor {
    last_refusal: Arc<Mutex<Option<Refusal>>>,
    task: AbortHandle,
}

impl Supervisor {
    pub fn start(listener: OwnedFd) -> Result<Self> {
        let listener = watch(listener, Interest::READABLE)?;
        let last_refusal = Arc::new(Mutex::new(None));
        let record = last_refusal.clone();
        let task = tokio::spawn(async move {
            while let Ok(notification) = listener.async_io(Interest::READABLE, receive).await {
                let Some(notification) = notification else { continue };
                // Recorded before the answer, so that it is there when the sandbox reports the error.
                *record.lock().unwrap_or_else(PoisonError::into_inner) = Some(judge(notification.data.nr.into()));
                refuse(listener.get_ref(), notification.id, Errno::EPERM);
            }
        });
        Ok(Self { last_refusal, task: task.abort_handle() })
    }

    pub fn last_refusal(&self) -> Option<Refusal> {
        *self.last_refusal.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// The next waiting call. `None` if its thread was interrupted in the meantime.
fn receive(listener: &OwnedFd) -> io::Result<Option<libc::seccomp_notif>> {
    // The ioctl blocks whatever the descriptor's flags say, so look first.
    let mut ready = [PollFd::new(listener.as_fd(), PollFlags::POLLIN)];
    if poll(&mut ready, PollTimeout::ZERO) == Err(Errno::EINTR) {
        return Ok(None);
    }
    match ready[0].revents().unwrap_or(PollFlags::POLLERR) {
        events if events.contains(PollFlags::POLLIN) => {}
        events if events.contains(PollFlags::POLLHUP) => return Err(io::ErrorKind::BrokenPipe.into()),
        _ => return Err(io::ErrorKind::WouldBlock.into()),
    }
    // SAFETY: the structure is plain integers, and the kernel requires it zeroed.
    let mut notification: libc::seccomp_notif = unsafe { std::mem::zeroed() };
    // SAFETY: the request's number carries the size of this structure, and the kernel writes no more.
    match Errno::result(unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &mut notification) })
    {
        Ok(_) => Ok(Some(notification)),
        Err(Errno::ENOENT | Errno::EINTR) => Ok(None),
        Err(errno) => Err(errno.into()),
    }
}

fn refuse(listener: &OwnedFd, id: u64, errno: Errno) {
    let response = libc::seccomp_notif_resp { id, val: 0, error: -(errno as i32), flags: 0 };
    // SAFETY: the kernel reads one response. It fails only if the caller has stopped waiting.
    unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &response) };
}
