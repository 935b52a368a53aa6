//! Blueprints, and the missions that follow them.
//!
//! A mission is a snapshot that nothing changes, and a place in it. Its checks go through the pipeline, which leaves
//! the evidence, and a gate reads nothing else.

mod blueprints;
mod definition;
mod gate;
mod inputs;
mod records;
mod snapshot;
pub(crate) mod sources;
mod start;

use std::sync::Arc;

use coilpen_proto::v1;
use coilpen_store::{MissionFilter, MissionId};
pub(crate) use snapshot::Mission;
use tonic::Code;

use crate::{
    auth::Caller,
    error::{CallError, Field},
    fields,
    paging::Pager,
    pipeline::Pipeline,
    quota::Buckets,
};

/// So many of the largest missions fit in a response.
const LARGEST_PAGE: i32 = 20;
/// How often a check is admitted again because its mission moved before it was recorded.
const READMISSIONS: usize = 3;
const MOVED: &str = "MISSION_MOVED";

pub(crate) struct Missions {
    pipeline: Arc<Pipeline>,
    changes: Buckets,
}

pub(crate) fn moved() -> CallError {
    CallError::new(Code::Aborted, MOVED, "the mission changed its phase, or ended, during this call; read it again")
}

/// A page size for items so large that only `largest` fit.
fn page_of(asked: i32, largest: i32) -> i32 {
    if asked == 0 { largest } else { asked.min(largest) }
}

impl Missions {
    pub(crate) fn new(pipeline: &Arc<Pipeline>) -> Self {
        Self { pipeline: Arc::clone(pipeline), changes: Buckets::new("changes to its missions") }
    }

    /// By its id, or else by its bot and thread.
    async fn find(&self, caller: &Caller, id: &str, context: Option<v1::Context>) -> Result<Mission, CallError> {
        let (store, labels) = (&self.pipeline.store, fields::labels(context.unwrap_or_default())?);
        let (row, absence) = match MissionId::parse(id) {
            Some(id) => (store.mission(caller.tenant(), &id).await?, "no mission has that id"),
            None if !id.is_empty() => (None, "no mission has that id"),
            None if labels.thread_id.is_empty() => {
                return Err(Field::Named("mission_id", "FIELD_MISSING").invalid("is missing, and no thread is named"));
            }
            None => (store.mission_of_thread(caller.tenant(), &labels).await?, "that bot's thread has no mission"),
        };
        Ok(Mission::read(row.ok_or_else(|| CallError::new(Code::NotFound, "MISSION_NOT_FOUND", absence))?)?)
    }

    pub(crate) async fn list(
        &self,
        caller: &Caller,
        request: v1::ListMissionsRequest,
    ) -> Result<v1::ListMissionsResponse, CallError> {
        let bot_id = fields::label(Field::Named("bot_id", "INVALID_FILTER"), request.bot_id)?;
        let thread_id = fields::label(Field::Named("thread_id", "INVALID_FILTER"), request.thread_id)?;
        let filter = MissionFilter { bot_id: &bot_id, thread_id: &thread_id, active_only: request.active_only };
        let which = if filter.active_only { "active missions" } else { "missions" };
        let listing = [which, caller.tenant().as_str(), &bot_id, &thread_id].map(str::as_bytes);
        let pager = Pager::new(page_of(request.page_size, LARGEST_PAGE), &listing)?;
        let after = pager.place(&request.page_token, MissionId::parse)?;
        let mut rows = self.pipeline.store.missions(caller.tenant(), filter, after.as_ref(), pager.limit()).await?;
        let next_page_token = pager.cut(&mut rows, |last| last.id.to_string());
        let missions = rows.into_iter().map(|row| Mission::read(row).map(|mission| mission.shown()));
        Ok(v1::ListMissionsResponse { missions: missions.collect::<Result<_, _>>()?, next_page_token })
    }

    pub(crate) async fn run_check(
        &self,
        caller: &Caller,
        request: v1::RunCheckRequest,
    ) -> Result<v1::RunCheckResponse, CallError> {
        let v1::RunCheckRequest { mut mission_id, context, check_name, request_id } = request;
        let mut readmissions = 0..READMISSIONS;
        let follower = loop {
            let mission = self.find(caller, &mission_id, context.clone()).await?;
            mission_id = mission.row.id.to_string();
            match self.pipeline.submit_check(caller, mission, check_name.clone(), request_id.clone()).await {
                Err(CallError::Worded { reason, .. }) if reason == MOVED && readmissions.next().is_some() => {}
                submitted => break submitted?,
            }
        };
        let execution = follower.outcome().await?;
        let record = self.record(caller, &execution.id).await?;
        Ok(v1::RunCheckResponse { success: record.success, execution: Some(execution), record: Some(record) })
    }
}
