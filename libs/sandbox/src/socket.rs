//! The stream sockets between the executor and a sandbox.

use std::{
    io,
    os::fd::{BorrowedFd, OwnedFd},
};

use rustix::net::{SendFlags, SocketType, sockopt::set_socket_passcred};
use tokio::{io::Interest, net::UnixStream};

use crate::{
    channel,
    error::{Result, Step},
};

/// The executor's end, on which the kernel names each sender, and the end to give to the sandbox.
pub fn pair() -> Result<(UnixStream, OwnedFd)> {
    let (ours, theirs) = channel::pair(SocketType::STREAM)?;
    set_socket_passcred(&ours, true).step("ask for credentials")?;
    let ours = std::os::unix::net::UnixStream::from(ours);
    Ok((ours.set_nonblocking(true).and_then(|()| UnixStream::from_std(ours)).step("watch a socket")?, theirs))
}

/// Sends a length and then the bytes, with the descriptors attached to the first of them.
pub async fn send_order(socket: &UnixStream, order: &[u8], mut descriptors: &[BorrowedFd<'_>]) -> io::Result<()> {
    let message = [&(order.len() as u64).to_le_bytes(), order].concat();
    let mut rest = &message[..];
    while !rest.is_empty() {
        let send = || channel::send_bytes(socket, rest, descriptors, SendFlags::DONTWAIT);
        (rest, descriptors) = (&rest[socket.async_io(Interest::WRITABLE, send).await?..], &[]);
    }
    Ok(())
}
