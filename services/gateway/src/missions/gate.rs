//! Leaving and entering phases. The latest attempt at each check, in the current entry, is all that a gate reads.

use coilpen_proto::v1::{self, CheckState};
use coilpen_store::{Attempt, AttemptResult, Moved, Step};
use serde_json::json;
use tonic::Code;

use super::{Mission, Missions, moved};
use crate::{
    auth::Caller,
    error::CallError,
    stored,
    tenancy::{attribution, count_change},
};

fn refusal(reason: &'static str, message: String) -> CallError {
    CallError::new(Code::FailedPrecondition, reason, message)
}

fn standing(check_name: String, latest: &[Attempt]) -> Result<v1::CheckStanding, CallError> {
    let attempt = latest.iter().find(|attempt| attempt.check_name == check_name);
    let (state, account) = match attempt.map(|attempt| (attempt.result, attempt)) {
        None => (CheckState::NotRun, "has not been run since the phase was entered".to_owned()),
        Some((AttemptResult::Pending, _)) => (CheckState::Running, "is still running".to_owned()),
        Some((AttemptResult::Passed, _)) => (CheckState::Passed, "has passed".to_owned()),
        Some((AttemptResult::Failed, attempt)) => {
            (CheckState::Failed, how_it_failed(&stored::decode(attempt.evidence.clone())?))
        }
    };
    Ok(v1::CheckStanding {
        message: format!("{check_name} {account}"),
        check_name,
        state: state.into(),
        execution_id: attempt.map(|attempt| attempt.execution.to_string()).unwrap_or_default(),
    })
}

fn how_it_failed(record: &v1::ProvenanceRecord) -> String {
    match (record.exit_code, record.block_reason_code.as_str()) {
        (Some(code), _) => format!("last exited with {code}, and must exit with {}", record.expected_exit_code()),
        (None, "") => format!("last ended without an exit code ({})", record.cause().as_str_name()),
        (None, rule) => format!("was last refused ({rule})"),
    }
}

fn standings(mission: &Mission, latest: &[Attempt]) -> Result<Vec<v1::CheckStanding>, CallError> {
    mission.check_names().into_iter().map(|name| standing(name, latest)).collect()
}

impl Missions {
    pub(crate) async fn get(
        &self,
        caller: &Caller,
        request: v1::GetMissionRequest,
    ) -> Result<v1::GetMissionResponse, CallError> {
        let mission = self.find(caller, &request.mission_id, request.context).await?;
        let latest = self.pipeline.store.latest_attempts(&mission.row, &mission.check_names()).await?;
        Ok(v1::GetMissionResponse { checks: standings(&mission, &latest)?, mission: Some(mission.shown()) })
    }

    pub(crate) async fn exit_phase(
        &self,
        caller: &Caller,
        request: v1::ExitPhaseRequest,
    ) -> Result<v1::ExitPhaseResponse, CallError> {
        let mission = self.find_active(caller, &request.mission_id, request.context).await?;
        let active = &mission.phase.name;
        if !request.phase.is_empty() && request.phase != *active {
            return Err(refusal("WRONG_PHASE", format!("the active phase is {active:?}, not {:?}", request.phase)));
        }
        let is_last = mission.snapshot.blueprint.phases.last().is_some_and(|last| last.name == *active);
        self.step(caller, &mission, Step::Exit { required: &mission.check_names(), is_last }, active).await
    }

    pub(crate) async fn enter_phase(
        &self,
        caller: &Caller,
        request: v1::EnterPhaseRequest,
    ) -> Result<v1::EnterPhaseResponse, CallError> {
        let (mission, name) = (self.find_active(caller, &request.mission_id, None).await?, &request.phase);
        let found = mission.snapshot.blueprint.phases.iter().zip(0..).find(|(phase, _)| phase.name == *name);
        let unknown =
            || CallError::new(Code::NotFound, "PHASE_NOT_FOUND", format!("the mission has no phase {name:?}"));
        let (_, position) = found.ok_or_else(unknown)?;
        // Or a completed mission would not prove that it had passed every gate.
        if position > mission.row.phase {
            let message = format!("{name:?} comes after {:?}, whose gate cannot be skipped", mission.phase.name);
            return Err(refusal("WRONG_PHASE", message));
        }
        Ok(v1::EnterPhaseResponse { mission: self.step(caller, &mission, Step::Enter(position), name).await?.mission })
    }

    pub(crate) async fn end(&self, caller: &Caller, id: &str) -> Result<v1::EndMissionResponse, CallError> {
        let mission = self.find_active(caller, id, None).await?;
        Ok(v1::EndMissionResponse {
            mission: self.step(caller, &mission, Step::End, &mission.phase.name).await?.mission,
        })
    }

    async fn find_active(&self, caller: &Caller, id: &str, context: Option<v1::Context>) -> Result<Mission, CallError> {
        let mission = self.find(caller, id, context).await?;
        if mission.is_active() { Ok(mission) } else { Err(refusal("MISSION_OVER", "the mission is over".into())) }
    }

    /// `phase` is the one that the log names.
    async fn step(
        &self,
        caller: &Caller,
        mission: &Mission,
        step: Step<'_>,
        phase: &str,
    ) -> Result<v1::ExitPhaseResponse, CallError> {
        count_change(&self.changes, caller)?;
        let by = |passes: &[Attempt]| {
            let passes: Vec<_> = passes.iter().map(|attempt| attempt.execution.as_str()).collect();
            let labels = &mission.row.labels;
            let detail = json!({
                "phase": phase,
                "from_entry": mission.row.entry,
                "passes": passes,
                "bot_id": labels.bot_id,
                "thread_id": labels.thread_id,
            });
            attribution(caller, &detail)
        };
        match self.pipeline.store.move_mission(&mission.row, step, by).await? {
            Moved::To(row) => {
                let mission = Some(Mission::read(*row)?.shown());
                Ok(v1::ExitPhaseResponse { exited: true, missing: Vec::new(), mission })
            }
            Moved::Barred(latest) => {
                let mut missing = standings(mission, &latest)?;
                missing.retain(|standing| standing.state() != CheckState::Passed);
                Ok(v1::ExitPhaseResponse { exited: false, missing, mission: Some(mission.shown()) })
            }
            Moved::Stale => Err(moved()),
        }
    }
}
