//! Has a SQLite file queried inside a sandbox. Code may have written the file, so the host never opens it.

use std::{sync::Arc, time::Duration};

use coilpen_proto::v1::{self, execution_event::Event};
use coilpen_store::Labels;
use futures_util::TryStreamExt;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::sync::oneshot;
use tonic::Code;

use super::statement::Statement;
use crate::{auth::Caller, error::CallError, fields, offload::offload, pipeline::Pipeline};

/// So that the query's own timeout comes before the run's.
const RUN_MARGIN: Duration = Duration::from_secs(10);

/// All that the SDK needs to run a statement itself.
#[derive(Serialize)]
pub(super) struct Plan {
    /// From the name of a workspace root on.
    path: String,
    #[serde(flatten)]
    statement: Statement,
}

impl Plan {
    pub(super) fn new(database: v1::SqliteDatabase, statement: Statement) -> Self {
        Self { path: database.location.unwrap_or_default().display(), statement }
    }
}

/// What `query.py` leaves.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Exported {
    Answer(String),
    Error { reason: String, message: String },
}

/// Carries a plan out in an execution of its own, and returns the answer's JSON.
pub(super) async fn run_for(
    pipeline: &Arc<Pipeline>,
    caller: &Caller,
    labels: &Labels,
    plan: Plan,
) -> Result<String, CallError> {
    let request = v1::ExecuteRequest {
        code: include_str!("query.py").to_owned(),
        timeout: Some((plan.statement.timeout() + RUN_MARGIN).into()),
        variables_json: json!({ "plan": plan }).to_string(),
        context: Some(fields::context(labels)),
        ..Default::default()
    };
    let execution = execute(pipeline, caller, request).await?;
    if let Some(error) = execution.error {
        return Err(run_failed(format!("{} ended with {}: {}", execution.id, error.r#type, error.message)));
    }
    let result = match execution.result_ref {
        Some(content) => pipeline.read_whole(caller, &content).await?,
        None => execution.result_json.into_bytes(),
    };
    let exported = offload(result.len(), move || serde_json::from_slice(&result)).await;
    match exported.map_err(|_| run_failed(format!("{} left no answer", execution.id)))? {
        Exported::Answer(json) => Ok(json),
        Exported::Error { reason, message } => Err(match reason.as_str() {
            "QUERY_TIMEOUT" => CallError::new(Code::DeadlineExceeded, reason, message),
            "QUERY_RESULT_TOO_LARGE" => CallError::new(Code::OutOfRange, reason, message),
            "CONNECTION_FAILED" => CallError::new(Code::FailedPrecondition, reason, message),
            _ => CallError::new(Code::InvalidArgument, "QUERY_FAILED", message),
        }),
    }
}

fn run_failed(how: String) -> CallError {
    CallError::new(Code::FailedPrecondition, "QUERY_RUN_FAILED", format!("the query's execution {how}"))
}

/// An execution outlives its call, so a task stays behind to cancel this one if the caller goes.
async fn execute(
    pipeline: &Arc<Pipeline>,
    caller: &Caller,
    request: v1::ExecuteRequest,
) -> Result<v1::Execution, CallError> {
    let (pipeline, caller, (mut answer, answered)) = (Arc::clone(pipeline), caller.clone(), oneshot::channel());
    tokio::spawn(async move {
        let outcome = async {
            let mut events = pipeline.submit(&caller, request).await?.events(None);
            let id = events.try_next().await?.ok_or(CallError::Draining)?.execution_id;
            loop {
                tokio::select! {
                    event = events.try_next() => {
                        if let Some(Event::Finished(execution)) = event?.ok_or(CallError::Draining)?.event {
                            return Ok(*execution);
                        }
                    }
                    () = answer.closed() => return pipeline.cancel(&caller, &id).await,
                }
            }
        };
        let outcome = outcome.await;
        let _ = answer.send(outcome);
    });
    answered.await.unwrap_or(Err(CallError::Draining))
}
