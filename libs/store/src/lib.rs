//! Coilpen's records, on SQLite or PostgreSQL, and its blobs.

mod config;

pub use config::{SqliteSynchronous, StoreConfig};

/// Why the store failed.
#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    /// Only the interface exists.
    #[error("the store is not written yet")]
    Unwritten,
}

/// A handle on the database and the blobs. Clones share their connections.
#[derive(Clone, Debug)]
pub struct Store;

impl Store {
    /// Connects, and brings the schema up to date.
    pub async fn open(_config: StoreConfig) -> Result<Self, StoreError> {
        Err(StoreError::Unwritten)
    }

    /// Waits for the work in hand and closes every connection.
    pub async fn close(&self) {}
}
