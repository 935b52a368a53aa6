//! Bounds what a tenant's server can make the driver do.
//!
//! The driver holds a whole row before it hands it over, and a row can be a gigabyte. It also looks up nested types
//! by recursion, with a round trip for each level, so a deep enough type would overflow the gateway's stack.

use std::{
    io,
    pin::Pin,
    task::{Context, Poll, ready},
};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use crate::queries::statement::MAX_ANSWER_BYTES;

/// A NULL takes as much on the wire as in an answer, and a short value or a narrow row up to three times as much.
const MOST_BYTES: usize = 3 * MAX_ANSWER_BYTES;
const MOST_ROUND_TRIPS: usize = 128;
/// No look-up is this long, while TLS writes one long statement in many such pieces.
const LARGE_WRITE_BYTES: usize = 8 << 10;

#[derive(Clone, Copy, Debug, thiserror::Error)]
pub(super) enum Excess {
    #[error("the server sent too much")]
    Bytes,
    #[error("the statement has too many user-defined types, or too deep a one; cast them to text")]
    RoundTrips,
}

pub(super) struct Metered<S> {
    socket: S,
    bytes: usize,
    round_trips: usize,
}

impl<S> Metered<S> {
    pub(super) fn new(socket: S) -> Self {
        Self { socket, bytes: 0, round_trips: 0 }
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for Metered<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        if self.bytes > MOST_BYTES {
            return Poll::Ready(Err(io::Error::other(Excess::Bytes)));
        }
        let before = buffer.filled().len();
        ready!(Pin::new(&mut self.socket).poll_read(context, buffer))?;
        self.bytes += buffer.filled().len() - before;
        Poll::Ready(Ok(()))
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Metered<S> {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context<'_>, data: &[u8]) -> Poll<io::Result<usize>> {
        if self.round_trips > MOST_ROUND_TRIPS {
            return Poll::Ready(Err(io::Error::other(Excess::RoundTrips)));
        }
        let written = ready!(Pin::new(&mut self.socket).poll_write(context, data))?;
        // A request is counted once its last byte has gone, whether or not the server has waited for it.
        self.round_trips += usize::from(written == data.len() && written < LARGE_WRITE_BYTES);
        Poll::Ready(Ok(written))
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_shutdown(context)
    }
}
