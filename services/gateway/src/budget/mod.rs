//! An execution as a tool response: one JSON object for an agent, within a budget of bytes.
//!
//! `response` writes the object. If it is too large, `spill` saves it whole and `governor` makes it fit.

mod governor;
mod response;
mod spill;

use std::{ops::RangeInclusive, sync::Arc};

use bytes::Bytes;
use coilpen_proto::v1;
use coilpen_store::StoreError;
pub use governor::{Budget, Spill, govern};
use prost::Message;
use tokio::sync::Semaphore;

use crate::{
    Config,
    auth::{Caller, Principal},
    error::{CallError, Field},
    offload::offload,
    pipeline::Pipeline,
};

/// The budget of a tool response, unless the operator or the caller sets another.
pub const STANDARD_BUDGET_BYTES: usize = 98_304;
/// The least has room for an envelope with the longest spill path. The most leaves a message well under 4 MiB.
pub const BUDGET_RANGE: RangeInclusive<usize> = 2 << 10..=3 << 20;

/// A response with a result by reference holds tens of megabytes while it is made, so those take turns.
static LARGE_RESPONSES: Semaphore = Semaphore::const_new(4);

impl Budget {
    /// Checks `output_budget_bytes`.
    pub(crate) fn asked(bytes: i64, config: &Config) -> Result<Self, CallError> {
        let bytes = match usize::try_from(bytes) {
            Ok(0) => config.tool_output_budget,
            Ok(bytes) if BUDGET_RANGE.contains(&bytes) => bytes,
            _ => {
                let (least, most) = BUDGET_RANGE.into_inner();
                let problem =
                    format!("is {bytes}; it must be from {least} to {most}, or 0 for the server's own budget");
                return Err(Field::Named("output_budget_bytes", "INVALID_BUDGET").invalid(problem));
            }
        };
        Ok(Self { bytes, bucket: "python" })
    }
}

/// The summary of an execution, and its tool response.
pub(crate) async fn respond(
    pipeline: &Arc<Pipeline>,
    caller: &Caller,
    mut execution: v1::Execution,
    budget: Budget,
) -> Result<(v1::Execution, String), CallError> {
    let record = pipeline.find(caller, &execution.id).await?;
    let summary = pipeline.release.summary(&record)?;
    // The run may have moved on since it was read, and the two parts of the answer must agree.
    if summary.status != execution.status {
        execution = pipeline.release.execution(&record).await?;
    }

    let is_large = execution.result_ref.is_some() || execution.result_variables_ref.is_some();
    let _turn = if is_large { LARGE_RESPONSES.acquire().await.ok() } else { None };
    if let Some(content) = &execution.result_ref {
        execution.result_json = read_text(pipeline, caller, content).await?;
    }
    if let Some(content) = &execution.result_variables_ref {
        execution.result_variables_json = read_text(pipeline, caller, content).await?;
    }

    let path = spill::path(&record.labels.thread_id, &execution);
    let whole = offload(execution.encoded_len(), move || response::write(&execution)).await;
    Ok((summary, fit(pipeline, &Principal::of(caller, record.labels), path, whole, budget).await))
}

/// Any tool's payload within a budget. One that is too large is first saved at `path` in the bot's `apps` repository.
pub(crate) async fn fit(
    pipeline: &Pipeline,
    owner: &Principal,
    path: String,
    payload: String,
    budget: Budget,
) -> String {
    if payload.len() <= budget.bytes {
        return payload;
    }
    let payload = Bytes::from(payload);
    let is_saved = spill::save(pipeline, owner, &path, payload.clone()).await;
    offload(payload.len(), move || {
        let spill = if is_saved { Spill::Saved(&path) } else { Spill::Failed };
        govern(&String::from_utf8_lossy(&payload), budget, spill).into_owned()
    })
    .await
}

async fn read_text(pipeline: &Pipeline, caller: &Caller, content: &v1::ContentRef) -> Result<String, CallError> {
    let bytes = pipeline.read_whole(caller, content).await?;
    let text = offload(bytes.len(), move || String::from_utf8(bytes)).await;
    Ok(text.map_err(|_| StoreError::Unreadable("a result that is not UTF-8".into()))?)
}
