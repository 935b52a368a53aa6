//! Saved database connections, and the SDK's queries over them.

use std::sync::Arc;

use coilpen_store::EntryKind;
use serde::Serialize;

use crate::{auth::Principal, error::CallError, pipeline::Pipeline};

/// A connection, as `capabilities` lists it.
#[derive(Serialize)]
pub(crate) struct Summary {
    id: String,
}

/// The SDK's query calls, with paths relative to `/sdk/v1`. Each request must carry a `Principal` as an extension.
pub(crate) fn routes(_pipeline: &Arc<Pipeline>) -> axum::Router {
    axum::Router::new()
}

pub(crate) async fn describe(pipeline: &Pipeline, principal: &Principal) -> Result<Vec<Summary>, CallError> {
    let (entries, _) = pipeline.vault.list(&principal.tenant, EntryKind::Connection, 1000, "").await?;
    Ok(entries.into_iter().map(|entry| Summary { id: entry.name }).collect())
}
