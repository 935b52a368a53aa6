//! Running cells, and remembering those whose callers were answered before the end.

use std::time::Duration;

use coilpen_proto::{time, v1};
use coilpen_store::{LateCell, Record, SessionId};

use super::Sessions;
use crate::{auth::Caller, error::CallError, pipeline::EventStream};

const LONGEST_WAIT: Duration = Duration::from_secs(300);

/// How long a call waits, where its caller may ask for less than `longest`.
pub(super) fn patience(asked: Option<time::Duration>, longest: Duration) -> Duration {
    asked.map_or(longest, time::to_std).min(longest)
}

impl Sessions {
    pub(crate) async fn run(&self, caller: &Caller, request: v1::RunCellRequest) -> Result<v1::Execution, CallError> {
        let (session, wait) = (self.find(caller, &request.session_id).await?, patience(request.wait, LONGEST_WAIT));
        let id = session.row.id.clone();
        let (record, execution) = self.pipeline.submit_cell(caller, session, request).await?.within(wait, 0).await?;
        if !record.is_finished() {
            self.note_told(&id, &record, &execution).await?;
        }
        Ok(execution)
    }

    pub(crate) async fn stream(&self, caller: &Caller, request: v1::RunCellRequest) -> Result<EventStream, CallError> {
        let session = self.find(caller, &request.session_id).await?;
        Ok(self.pipeline.submit_cell(caller, session, request).await?.events(None))
    }

    pub(super) async fn note_told(
        &self,
        session: &SessionId,
        record: &Record,
        told: &v1::Execution,
    ) -> Result<(), CallError> {
        let store = &self.pipeline.store;
        if record.is_finished() {
            return Ok(store.forget_late_cell(&record.id).await?);
        }
        Ok(store
            .note_late_cell(session, &LateCell { execution: record.id.clone(), told_sequence: told.last_sequence })
            .await?)
    }
}
