//! Turns accepted connections into TLS ones, each at its own pace.

use std::{future, io, sync::Arc, time::Duration};

use futures_util::{Stream, StreamExt};
use tokio::{net::TcpStream, time::timeout};
use tokio_rustls::{
    TlsAcceptor,
    rustls::{Error, InvalidMessage, ServerConfig, crypto::ring, server::ResolvesServerCert},
    server::TlsStream,
};
use tokio_util::task::AbortOnDropHandle;
use tracing::{debug, warn};

use super::throttle::Throttle;

/// For either side of a handshake.
pub const PATIENCE: Duration = Duration::from_secs(10);

pub fn acceptor(certificate: Arc<dyn ResolvesServerCert>) -> anyhow::Result<TlsAcceptor> {
    #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but is the provider that tonic and sqlx use")]
    let mut config = ServerConfig::builder_with_provider(Arc::new(ring::default_provider()))
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_cert_resolver(certificate);
    config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    Ok(TlsAcceptor::from(Arc::new(config)))
}

/// The connections whose handshake succeeds.
///
/// Only the limit on open files caps how many are under way: a few idle callers could fill any smaller cap.
pub fn secure(
    connections: impl Stream<Item = TcpStream>,
    acceptor: TlsAcceptor,
) -> impl Stream<Item = TlsStream<TcpStream>> {
    connections
        .map(move |connection| AbortOnDropHandle::new(tokio::spawn(shake_hands(acceptor.clone(), connection))))
        .buffer_unordered(usize::MAX)
        .filter_map(|ended| future::ready(ended.ok().flatten()))
}

async fn shake_hands(acceptor: TlsAcceptor, connection: TcpStream) -> Option<TlsStream<TcpStream>> {
    static WARNING: Throttle = Throttle::new();

    let peer = connection.peer_addr().ok()?;
    let error = match timeout(PATIENCE, acceptor.accept(connection)).await.map_err(io::Error::from).flatten() {
        Ok(secured) => return Some(secured),
        Err(error) => error,
    };
    match error.get_ref().and_then(|cause| cause.downcast_ref::<Error>()) {
        Some(Error::InvalidMessage(InvalidMessage::InvalidContentType)) if WARNING.allows() => {
            warn!(%peer, "a caller did not use TLS; its URL for this port must begin with https://");
        }
        Some(_) if WARNING.allows() => warn!(%peer, %error, "a TLS handshake failed"),
        // Load balancers connect and hang up all day.
        _ => debug!(%peer, %error, "a TLS handshake failed"),
    }
    None
}

#[cfg(test)]
mod tests {
    use tokio::{io::AsyncReadExt, net::TcpListener};
    use tokio_rustls::rustls::server::ResolvesServerCertUsingSni;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_caller_that_stays_silent_is_dropped() {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let mut silent = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
        let acceptor = acceptor(Arc::new(ResolvesServerCertUsingSni::new())).unwrap();
        assert!(shake_hands(acceptor, listener.accept().await.unwrap().0).await.is_none());
        assert_eq!(silent.read(&mut [0]).await.unwrap(), 0);
    }
}
