//! Serves gRPC on a TCP port until a signal says to stop.

use std::{net::SocketAddr, time::Duration};

use anyhow::{Context, bail};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use tonic::{
    service::Routes,
    transport::{Server, server::TcpIncoming},
};
use tracing::{info, warn};

use crate::{
    settings::{Listening, address::KEEPALIVE},
    signals::StopSignals,
};

/// How long the last answers have to reach their callers. A watch on health never ends, so the wait needs a bound.
const FAREWELL: Duration = Duration::from_secs(2);

/// A bound port. Binding comes before a service starts, so that a port in use is reported before any work is done.
pub struct Listener {
    socket: TcpListener,
    address: SocketAddr,
    signals: StopSignals,
}

impl Listener {
    pub async fn bind(settings: Listening, default: &str) -> anyhow::Result<Self> {
        let signals = StopSignals::catch()?;
        let wanted = settings.listen.as_ref().map_or(default, |address| &address.0);
        let socket = TcpListener::bind(wanted).await.with_context(|| format!("cannot listen on {wanted}"))?;
        let address = socket.local_addr()?;
        if !address.ip().is_loopback() {
            warn!(%address, "other machines can reach this port; it has no TLS, and only the gateway asks for a token");
        }
        Ok(Self { socket, address, signals })
    }

    /// Serves until a signal, and then for as long as `drain` takes, so that callers still get their outcomes.
    pub async fn serve(mut self, routes: Routes, drain: impl Future<Output = ()>) -> anyhow::Result<()> {
        let closing = CancellationToken::new();
        // The builder's own `tcp_nodelay` does not apply to a socket that is handed to it.
        let incoming = TcpIncoming::from(self.socket).with_nodelay(Some(true));
        let server = Server::builder()
            .http2_keepalive_interval(Some(KEEPALIVE))
            .add_routes(routes)
            .serve_with_incoming_shutdown(incoming, closing.clone().cancelled_owned());
        let mut server = tokio::spawn(server);
        info!(address = %self.address, "listening");

        tokio::select! {
            ended = &mut server => return ended?.context("the server failed"),
            () = self.signals.next() => info!("draining; a second signal stops at once"),
        }
        tokio::select! {
            () = drain => {}
            () = self.signals.next() => bail!("stopped before the drain was over"),
        }
        closing.cancel();
        let _ = tokio::time::timeout(FAREWELL, server).await;
        info!("stopped");
        Ok(())
    }
}
