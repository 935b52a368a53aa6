//! Answers `connect` with a socket that is already connected to this process.
//!
//! The address is never read and the call is never made, so there is nothing for a caller to race against.

use std::{
    fs, io,
    net::{Ipv4Addr, TcpListener, TcpStream},
    os::fd::AsFd,
};

use nix::errno::Errno;
use rustix::net::sockopt::{set_socket_recv_buffer_size, set_socket_send_buffer_size};
use tokio::sync::mpsc;

use crate::seccomp::{Answer, Call, Listener};

/// Left alone, the kernel grows each buffer to megabytes, which no limit on memory counts.
const BUFFER_BYTES: usize = 128 << 10;

/// It blocks, for as long as a connection over loopback takes.
pub(super) fn divert(listener: &Listener, call: &Call, to: &mpsc::Sender<TcpStream>) -> Answer {
    let divert = || {
        let place = to.try_reserve().map_err(|_| io::Error::from(Errno::ECONNREFUSED))?;
        let flags = flags_of(call).ok_or(Errno::EBADF)?;
        let (theirs, ours) = connected_pair()?;
        for end in [&theirs, &ours] {
            set_socket_send_buffer_size(end, BUFFER_BYTES).and(set_socket_recv_buffer_size(end, BUFFER_BYTES))?;
        }
        // Clients ask for this before they connect, on the socket that is being replaced.
        theirs.set_nodelay(true)?;
        theirs.set_nonblocking(flags & libc::O_NONBLOCK != 0)?;
        listener.replace_descriptor(call, call.int(0), theirs.as_fd(), flags & libc::O_CLOEXEC)?;
        place.send(ours);
        io::Result::Ok(())
    };
    divert().map_or_else(|error| Answer::Fail(Errno::try_from(error).unwrap_or(Errno::ECONNREFUSED)), |()| Answer::Done)
}

fn flags_of(call: &Call) -> Option<i32> {
    let info = fs::read_to_string(format!("/proc/{}/fdinfo/{}", call.thread, call.int(0))).ok()?;
    i32::from_str_radix(info.lines().find_map(|line| line.strip_prefix("flags:"))?.trim(), 8).ok()
}

/// TCP and not a Unix pair, since clients set TCP options and ask for their peer's address.
fn connected_pair() -> io::Result<(TcpStream, TcpStream)> {
    let door = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let near = TcpStream::connect(door.local_addr()?)?;
    loop {
        // Any local process could have come in first.
        let (far, from) = door.accept()?;
        if from == near.local_addr()? {
            return Ok((near, far));
        }
    }
}
