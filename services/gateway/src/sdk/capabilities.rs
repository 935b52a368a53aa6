//! What the API says of itself.

use std::sync::Arc;

use axum::extract::State;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::Json;
use crate::{
    artifacts::{MAX_ARTIFACT_BYTES, MOST_ARTIFACTS},
    auth::Principal,
    error::CallError,
    pipeline::Pipeline,
    queries, tools,
};

pub(super) async fn describe(State(pipeline): State<Arc<Pipeline>>, who: Principal) -> Result<Json<Value>, CallError> {
    let execution = who.subject().execution.map(ToString::to_string);
    let tools: Vec<_> = tools::list(&pipeline, &who).await?.into_iter().map(|tool| tool.name).collect();
    Ok(Json(json!({
        "api_version": "v1",
        "mode": if execution.is_some() { "runtime" } else { "external" },
        "execution_id": execution,
        "bot_id": who.labels.bot_id,
        "thread_id": who.labels.thread_id,
        "user_id": who.labels.user_id,
        "features": {"query": true, "tools": true, "artifacts": true, "progress": execution.is_some()},
        "tools": tools,
        "connections": queries::describe(&pipeline, &who).await?,
        "limits": {
            "artifact_bytes": MAX_ARTIFACT_BYTES,
            "total_artifact_bytes": who.allowance.disk_bytes,
            "artifacts": MOST_ARTIFACTS,
        },
    })))
}

/// A sandbox's reports stop at its executor, so this one has no execution to go to. It is no error, so that the same
/// script runs in both places.
pub(super) async fn decline_progress(_: Json<IgnoredAny>) -> Json<Value> {
    Json(json!({"recorded": false, "warning": "progress is recorded only for code that runs in a sandbox"}))
}
