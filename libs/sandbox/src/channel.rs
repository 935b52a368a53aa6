//! JSON messages, with descriptors attached, over a Unix packet socket.

use std::{
    io::{self, IoSlice, IoSliceMut},
    mem::MaybeUninit,
    os::fd::{AsFd, BorrowedFd, OwnedFd},
};

use rustix::{
    io::retry_on_intr,
    net::{
        AddressFamily, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage,
        SendFlags, SocketFlags, SocketType, recvmsg, sendmsg, socketpair,
    },
    process::Pid,
};
use serde::{Serialize, de::DeserializeOwned};
use tokio::io::{Interest, unix::AsyncFd};

use crate::error::{Error, Result, Step};

const MAX_MESSAGE_BYTES: usize = 32 << 10;
const MAX_DESCRIPTORS: usize = 12;

/// What came with some bytes.
#[derive(Default)]
pub(crate) struct Attached {
    pub descriptors: Vec<OwnedFd>,
    /// The kernel's word on who sent them, if the socket asks for credentials.
    pub sender: Option<Pid>,
}

impl Attached {
    /// The descriptors, if there are exactly `N`.
    pub fn exactly<const N: usize>(self) -> Result<[OwnedFd; N]> {
        let count = self.descriptors.len();
        self.descriptors.try_into().map_err(|_| Error::new("receive descriptors", format!("{count} came, not {N}")))
    }
}

/// Registers a descriptor with the runtime.
pub(crate) fn watch(descriptor: OwnedFd, interest: Interest) -> Result<AsyncFd<OwnedFd>> {
    // SAFETY: an `OwnedFd` stays open, on one file, for as long as the `AsyncFd` owns it, and none here is replaced.
    unsafe { AsyncFd::register_with_interest(descriptor, interest) }.step("watch a descriptor")
}

pub(crate) fn pair(kind: SocketType) -> Result<(OwnedFd, OwnedFd)> {
    socketpair(AddressFamily::UNIX, kind, SocketFlags::CLOEXEC, None).step("make a socket pair")
}

pub(crate) fn send_bytes(
    socket: impl AsFd,
    bytes: &[u8],
    descriptors: &[BorrowedFd<'_>],
    flags: SendFlags,
) -> io::Result<usize> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MAX_DESCRIPTORS))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    if !descriptors.is_empty() && !control.push(SendAncillaryMessage::ScmRights(descriptors)) {
        return Err(io::Error::other("too many descriptors for one message"));
    }
    Ok(retry_on_intr(|| sendmsg(&socket, &[IoSlice::new(bytes)], &mut control, flags | SendFlags::NOSIGNAL))?)
}

pub(crate) fn receive_bytes(socket: impl AsFd, buffer: &mut [u8], flags: RecvFlags) -> io::Result<(usize, Attached)> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MAX_DESCRIPTORS), ScmCredentials(1))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let flags = flags | RecvFlags::CMSG_CLOEXEC;
    let received = retry_on_intr(|| recvmsg(&socket, &mut [IoSliceMut::new(buffer)], &mut control, flags))?;
    let mut attached = Attached::default();
    for message in control.drain() {
        match message {
            RecvAncillaryMessage::ScmRights(descriptors) => attached.descriptors.extend(descriptors),
            RecvAncillaryMessage::ScmCredentials(credentials) => attached.sender = Some(credentials.pid),
            _ => {}
        }
    }
    Ok((received.bytes, attached))
}

fn send(socket: impl AsFd, message: &impl Serialize, fds: &[BorrowedFd<'_>], flags: SendFlags) -> io::Result<()> {
    send_bytes(socket, &serde_json::to_vec(message)?, fds, flags).map(drop)
}

fn receive<T: DeserializeOwned>(socket: impl AsFd, flags: RecvFlags) -> io::Result<Option<(T, Attached)>> {
    let mut buffer = [0; MAX_MESSAGE_BYTES];
    match receive_bytes(socket, &mut buffer, flags) {
        Ok((0, _)) => Ok(None),
        Ok((length, attached)) => Ok(Some((serde_json::from_slice(&buffer[..length])?, attached))),
        // The other end closed without reading everything.
        Err(error) if error.kind() == io::ErrorKind::ConnectionReset => Ok(None),
        Err(error) => Err(error),
    }
}

/// The end that a helper or keeper holds.
pub(crate) struct BlockingChannel(pub OwnedFd);

impl BlockingChannel {
    pub fn send(&self, message: &impl Serialize, descriptors: &[BorrowedFd<'_>]) -> Result<()> {
        send(&self.0, message, descriptors, SendFlags::empty()).step("write to the executor")
    }

    /// Sends the outcome of a request: its descriptors, or its error.
    pub fn reply(&self, outcome: Result<Vec<OwnedFd>>) {
        // It fails only if the executor has stopped waiting, and then nobody is left to tell.
        let _ = match outcome {
            Ok(fds) => self.send(&Result::Ok(()), &fds.iter().map(AsFd::as_fd).collect::<Vec<_>>()),
            Err(error) => self.send(&Result::<()>::Err(error), &[]),
        };
    }

    /// The next message, or `None` once the executor has closed its end.
    pub fn receive<T: DeserializeOwned>(&self) -> Result<Option<(T, Attached)>> {
        receive(&self.0, RecvFlags::empty()).step("read from the executor")
    }
}

/// The end that the executor holds.
pub(crate) struct Channel(AsyncFd<OwnedFd>);

impl Channel {
    /// A channel, and the descriptor to give to the other process.
    pub fn open() -> Result<(Self, OwnedFd)> {
        let (ours, theirs) = pair(SocketType::SEQPACKET)?;
        Ok((Self(watch(ours, Interest::READABLE | Interest::WRITABLE)?), theirs))
    }

    /// Has the kernel name the sender of each message from now on.
    pub fn identify_senders(&self) -> Result<()> {
        rustix::net::sockopt::set_socket_passcred(&self.0, true).step("ask for credentials")
    }

    /// Makes the other end read end-of-file, whoever else still shares this channel.
    pub fn close(&self) {
        // It fails only if the other end has gone already.
        let _ = rustix::net::shutdown(&self.0, rustix::net::Shutdown::Both);
    }

    pub async fn send(&self, message: &impl Serialize, descriptors: &[BorrowedFd<'_>]) -> io::Result<()> {
        self.0.async_io(Interest::WRITABLE, |socket| send(socket, message, descriptors, SendFlags::DONTWAIT)).await
    }

    /// The next message, or `None` once the other process has closed its end.
    pub async fn receive<T: DeserializeOwned>(&self) -> io::Result<Option<(T, Attached)>> {
        self.0.async_io(Interest::READABLE, |socket| receive(socket, RecvFlags::DONTWAIT)).await
    }

    /// Waits for what [`BlockingChannel::reply`] sends.
    pub async fn reply(&self, step: &str) -> Result<Attached> {
        let (outcome, attached) =
            self.receive::<Result<()>>().await.step(step)?.ok_or_else(|| Error::new(step, "the helper has gone"))?;
        outcome.map(|()| attached)
    }
}
