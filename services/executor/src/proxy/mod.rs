//! The proxy.

use std::{convert::Infallible, net::TcpStream, sync::Arc};

use tokio::sync::mpsc;

use crate::{Shared, job::Job, notes::Notes};

/// The connections that may wait for the proxy.
pub(crate) const BACKLOG: usize = 128;

pub(crate) struct Proxy {}

impl Proxy {
    pub fn new(_config: &coilpen_egress::Config) -> Self {
        Self {}
    }
}

/// The environment variables that lead a sandbox's HTTP clients to the proxy.
pub(crate) fn variables() -> Vec<(&'static str, String)> {
    Vec::new()
}

/// Serves one execution's connections. Dropping the future closes them all.
pub(crate) async fn serve(
    _shared: &Arc<Shared>,
    _job: &Arc<Job>,
    _notes: &Notes,
    _connections: &mut mpsc::Receiver<TcpStream>,
) -> Infallible {
    std::future::pending().await
}
