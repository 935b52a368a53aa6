//! The first message of a TLS connection, read without taking part in it.

use std::io;

use tokio::io::{AsyncRead, AsyncReadExt};
use tokio_rustls::rustls::server::Acceptor;

/// The first byte of a TLS record that is part of a handshake.
pub const HANDSHAKE_RECORD: u8 = 22;
const LONGEST_BYTES: usize = 32 << 10;

/// A well-formed ClientHello.
#[derive(Debug)]
pub struct ClientHello {
    /// Its records, exactly as they came.
    pub bytes: Vec<u8>,
    /// The name that it asks the server for.
    pub server_name: Option<String>,
}

impl ClientHello {
    /// Reads nothing past its last record. It is `None` if something else came, and an error if the stream ended.
    pub async fn read(stream: &mut (impl AsyncRead + Unpin)) -> io::Result<Option<Self>> {
        let (mut bytes, mut acceptor) = (Vec::new(), Acceptor::default());
        loop {
            if stream.read_u8().await? != HANDSHAKE_RECORD {
                return Ok(None);
            }
            let (version, length) = (stream.read_u16().await?, stream.read_u16().await?);
            let start = bytes.len();
            bytes.push(HANDSHAKE_RECORD);
            bytes.extend([version, length].map(u16::to_be_bytes).as_flattened());
            let body = bytes.len();
            if body + usize::from(length) > LONGEST_BYTES {
                return Ok(None);
            }
            bytes.resize(body + usize::from(length), 0);
            stream.read_exact(&mut bytes[body..]).await?;

            let mut record = &bytes[start..];
            while !record.is_empty() {
                acceptor.read_tls(&mut record)?;
            }
            match acceptor.accept() {
                Ok(Some(accepted)) => {
                    let server_name = accepted.client_hello().server_name().map(str::to_owned);
                    return Ok(Some(Self { bytes, server_name }));
                }
                Ok(None) => {}
                Err(_) => return Ok(None),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use tokio_rustls::rustls::ClientConnection;

    use super::*;

    async fn hello_for(name: &'static str) -> Vec<u8> {
        let mut client = ClientConnection::new(crate::tls_config().await.unwrap(), name.try_into().unwrap()).unwrap();
        let mut bytes = Vec::new();
        client.write_tls(&mut bytes).unwrap();
        bytes
    }

    #[tokio::test]
    async fn the_name_is_found_however_the_hello_is_cut_into_records() {
        let whole = hello_for("shop.example").await;
        let record = |part: &[u8]| [&whole[..3], &(part.len() as u16).to_be_bytes(), part].concat();
        for size in [7, 100, whole.len()] {
            let sent: Vec<_> = whole[5..].chunks(size).flat_map(record).collect();
            let followed = [&sent[..], b"more"].concat();
            let hello = ClientHello::read(&mut &followed[..]).await.unwrap().unwrap();
            assert_eq!((hello.server_name.as_deref(), hello.bytes), (Some("shop.example"), sent));
        }
    }

    #[tokio::test]
    async fn nothing_else_passes_for_a_hello() {
        for mut bytes in [&b"SSH-2.0-x\r\n"[..], b"\x16\x03\x01\x00\x05\x01\x00\x00\x01x", b"\x16\x03\x01\xff\xff"] {
            assert!(ClientHello::read(&mut bytes).await.unwrap().is_none());
        }
    }
}
