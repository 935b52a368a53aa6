//! CONNECT, for TLS alone. The proxy reads the start of the handshake, and decrypts nothing.

use std::io;

use coilpen_egress::{ClientHello, HANDSHAKE_RECORD, Rule};
use http::Request;
use hyper::{body::Incoming, upgrade::OnUpgrade};
use hyper_util::rt::TokioIo;
use tokio::{
    io::{AsyncWriteExt, copy_bidirectional_with_sizes},
    net::TcpStream,
};

use super::{
    answer::Failure,
    gate::{Gate, Target},
};

const BUFFER_BYTES: usize = 32 << 10;
const ALERT_RECORD: u8 = 21;
/// A fatal `access_denied`, which is all that can be said to a client that expects TLS.
const ACCESS_DENIED: [u8; 7] = [ALERT_RECORD, 3, 3, 0, 2, 2, 49];

pub(super) struct Tunnel {
    target: Target,
    near: OnUpgrade,
    far: TcpStream,
}

impl Tunnel {
    /// It connects before the client is answered, so that a failure can be put into words.
    pub async fn open(gate: &Gate, target: Target, request: &mut Request<Incoming>) -> Result<Self, Failure> {
        let far = gate.pass(&target).await?.connect().await?;
        Ok(Self { target, near: hyper::upgrade::on(request), far })
    }

    /// Until both ends have begun a TLS handshake, nothing passes but the ClientHello.
    pub async fn carry(self, gate: &Gate) -> io::Result<()> {
        let Self { target, near, mut far } = self;
        let mut near = TokioIo::new(near.await.map_err(io::Error::other)?);
        let not_tls = |who: &str| {
            let reason = format!("CONNECT carries only TLS, and {who} sent something else. Use HTTPS, or plain HTTP.");
            Failure::from(gate.refuse(&target, Rule::Protocol.because(reason)))
        };
        let Some(hello) = ClientHello::read(&mut near).await? else {
            return near.write_all(format!("{}\r\n", not_tls("the code")).as_bytes()).await;
        };
        if hello.server_name.is_some_and(|name| gate.check_name(&target, &name).is_err()) {
            return near.write_all(&ACCESS_DENIED).await;
        }
        far.write_all(&hello.bytes).await?;
        let mut first = [0];
        if far.peek(&mut first).await? > 0 && ![HANDSHAKE_RECORD, ALERT_RECORD].contains(&first[0]) {
            not_tls("the server");
            return near.write_all(&ACCESS_DENIED).await;
        }
        copy_bidirectional_with_sizes(&mut near, &mut far, BUFFER_BYTES, BUFFER_BYTES).await.map(drop)
    }
}
