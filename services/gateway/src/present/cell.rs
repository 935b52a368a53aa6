//! What is said of an execution because it is a cell.

use coilpen_proto::{
    internal::Started,
    v1::{self, Cause, Outcome, Status},
};
use coilpen_store::{Record, SessionId};

use crate::stored;

/// Adds what the record and the start say to what the end, if there is one yet, has left in `shown`.
pub(super) fn of(record: &Record, session: &SessionId, shown: &v1::Execution) -> v1::Cell {
    let started: Started = stored::decode(record.progress.started.clone()).unwrap_or_default();
    let failure = shown.failure.as_ref();
    let mut cell = v1::Cell {
        session_id: session.to_string(),
        workspace_thread_id: record.labels.thread_id.clone(),
        execution_status: execution_status(stored::public_status(record.progress.status), failure).to_owned(),
        sandbox: started.sandbox,
        import_warnings: started.import_warnings,
        ..shown.cell.clone().unwrap_or_default()
    };
    // The gateway wrote this ending, having had no word from the sandbox.
    if let (Some(failure), None) = (failure, &shown.cell) {
        cell.variables_lost = failure.cause() == Cause::ExecutorLost;
        let jupyter_api = if cell.variables_lost { "unreachable" } else { "unknown" }.to_owned();
        cell.diagnostics = Some(v1::Diagnostics { jupyter_api });
    }
    cell
}

fn execution_status(status: Status, failure: Option<&v1::Failure>) -> &'static str {
    match (status, failure.map(v1::Failure::outcome)) {
        (Status::Queued, _) => "queued",
        (Status::Running, _) => "running",
        (Status::Succeeded, _) | (_, Some(Outcome::Completed)) => "completed",
        (_, Some(Outcome::Raised)) => "python_error",
        (_, Some(Outcome::Interrupted)) => "interrupted",
        (_, Some(Outcome::NotStarted)) => "not_started",
        _ => "unknown",
    }
}
