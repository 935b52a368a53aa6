//! What the executor and a session's interpreter say to each other. The other side is `coilpen_session`.
//!
//! The code can write to the same sockets, so every frame is bounded and checked.

use std::os::fd::{AsFd, OwnedFd};

use bytes::{Buf, Bytes, BytesMut};
use coilpen_sandbox::socket;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use tokio::net::UnixStream;

use crate::{
    error::Result,
    report::{Exception, Limit, Unreadable},
};

const HEADER_BYTES: usize = 8;
const HEAD_BYTES: usize = 512 << 10;
pub(super) const BODY_BYTES: usize = 32 << 20;
const READ_BYTES: usize = 4 << 10;

#[derive(Serialize)]
#[serde(tag = "order", rename_all = "snake_case")]
pub(super) enum Order<'a> {
    /// Comes with the socket for outputs.
    Open,
    /// With a `checkpoint`, it comes with both sockets for that.
    Cell { code: &'a str, environment: std::collections::BTreeMap<&'a str, &'a str>, checkpoint: bool, scanned: bool },
    /// The checkpoint has been taken charge of.
    Go,
    /// To a checkpoint: be the interpreter.
    Resume,
}

/// A frame on the channel.
#[derive(Deserialize)]
#[serde(tag = "frame", rename_all = "snake_case")]
pub(super) enum Word {
    Ready,
    Unforkable {
        modules: Vec<String>,
        #[serde(default)]
        error: String,
    },
    Began,
    Report(Box<CellReport>),
}

#[derive(Deserialize)]
pub(super) struct CellReport {
    pub execution_count: u32,
    pub variables: Vec<Variable>,
    pub more_variables: u64,
    pub error: Option<Exception>,
    pub limit: Option<Limit>,
    pub errno: Option<i32>,
}

#[derive(Deserialize)]
pub(super) struct Variable {
    pub name: String,
    #[serde(rename = "type")]
    pub class: String,
    pub shape: Option<Vec<i64>>,
}

/// One socket to a sandbox.
pub(super) struct Wire {
    pub socket: UnixStream,
    unread: BytesMut,
}

/// Both sockets of an interpreter or a checkpoint.
pub(super) struct Wires {
    pub channel: Wire,
    pub outputs: Wire,
}

impl Wire {
    pub fn new(socket: UnixStream) -> Self {
        Self { socket, unread: BytesMut::new() }
    }

    /// Also returns the sandbox's end.
    pub fn pair() -> Result<(Self, OwnedFd)> {
        let (ours, theirs) = socket::pair()?;
        Ok((Self::new(ours), theirs))
    }

    /// The descriptors are closed here once they are sent, so that their reader's death is noticed.
    pub async fn send(&self, order: &Order<'_>, descriptors: Vec<OwnedFd>) -> std::result::Result<(), Unreadable> {
        let order = serde_json::to_vec(order).map_err(|_| Unreadable::Missing)?;
        let descriptors: Vec<_> = descriptors.iter().map(AsFd::as_fd).collect();
        socket::send_order(&self.socket, &order, &descriptors).await.map_err(|_| Unreadable::Missing)
    }

    /// The next frame's head and body. It can be dropped at any point without losing a byte.
    pub async fn next<T: DeserializeOwned>(&mut self) -> std::result::Result<(T, Bytes), Unreadable> {
        loop {
            let mut wanted = READ_BYTES;
            if let Some(mut header) = self.unread.get(..HEADER_BYTES) {
                let (head, body) = (header.get_u32_le() as usize, header.get_u32_le() as usize);
                if head > HEAD_BYTES || body > BODY_BYTES {
                    return Err(Unreadable::Garbled("a frame is too long".into()));
                }
                let length = HEADER_BYTES + head + body;
                if self.unread.len() >= length {
                    // The rest is copied, so that an idle session does not keep the room of its largest frame.
                    let rest = BytesMut::from(&self.unread[length..]);
                    let frame = std::mem::replace(&mut self.unread, rest).freeze();
                    let parsed = serde_json::from_slice(&frame[HEADER_BYTES..][..head]);
                    let parsed = parsed.map_err(|_| Unreadable::Garbled("a frame is malformed".into()))?;
                    return Ok((parsed, Bytes::copy_from_slice(&frame[HEADER_BYTES + head..length])));
                }
                wanted = length - self.unread.len();
            }
            self.socket.readable().await.map_err(|_| Unreadable::Missing)?;
            self.unread.reserve(wanted);
            match self.socket.try_read_buf(&mut self.unread) {
                Ok(1..) => {}
                Err(error) if error.kind() == std::io::ErrorKind::WouldBlock => {}
                _ => return Err(Unreadable::Missing),
            }
        }
    }

    pub async fn expect_ready(&mut self) -> std::result::Result<(), Unreadable> {
        match self.next().await?.0 {
            Word::Ready => Ok(()),
            _ => Err(out_of_turn()),
        }
    }
}

pub(super) fn out_of_turn() -> Unreadable {
    Unreadable::Garbled("a frame came out of turn".into())
}
