//! Coilpen's public API and the pipeline behind it.

mod config;

use std::time::Duration;

use coilpen_store::Store;
pub use config::{Config, Peer, Peers};
use tonic::service::Routes;

/// Why a gateway could not start, or cannot run code.
#[derive(Debug, thiserror::Error)]
pub enum GatewayError {
    /// Only the interface exists.
    #[error("the gateway is not written yet")]
    Unwritten,
}

/// A running gateway. Clones share it.
#[derive(Clone)]
pub struct Gateway;

impl Gateway {
    /// Makes sure of the operator's token, and starts getting ready in the background.
    pub async fn start(_config: Config, _store: Store, _peers: Peers) -> Result<Self, GatewayError> {
        Err(GatewayError::Unwritten)
    }

    /// The public API, with health and reflection.
    pub fn routes(&self) -> Routes {
        Routes::default()
    }

    /// Waits until `default` can run code, or fails to build.
    pub async fn ready(&self) -> Result<(), GatewayError> {
        Err(GatewayError::Unwritten)
    }

    /// Refuses new executions, waits up to `grace` for those in hand, then cancels the rest.
    pub async fn drain(&self, _grace: Duration) {}
}
