//! A mission as it is stored, and as it is shown.

use coilpen_proto::{time, v1};
use coilpen_store::{MissionState, StoreError};
use prost::Message;
use serde_json::json;

use crate::{fields, stored};

/// What a mission pinned when it started. Every later release must read this, so a tag is never reused.
#[derive(Clone, PartialEq, Message)]
pub(crate) struct Snapshot {
    /// With every `sha256`, and the environment that was used.
    #[prost(message, required, tag = "1")]
    pub(crate) blueprint: v1::Blueprint,
    #[prost(string, tag = "2")]
    pub(crate) repo_id: String,
    #[prost(string, tag = "3")]
    pub(crate) inputs_json: String,
    #[prost(string, tag = "4")]
    pub(crate) python_version: String,
}

#[derive(Clone, Debug)]
pub(crate) struct Mission {
    pub(crate) row: coilpen_store::Mission,
    pub(crate) snapshot: Snapshot,
    /// The active phase, or the one that it ended in.
    pub(crate) phase: v1::Phase,
}

impl Mission {
    pub(super) fn read(row: coilpen_store::Mission) -> Result<Self, StoreError> {
        let snapshot: Snapshot = stored::decode(row.snapshot.clone())?;
        let phase = usize::try_from(row.phase).ok().and_then(|position| snapshot.blueprint.phases.get(position));
        let phase = phase.cloned().ok_or_else(|| StoreError::Unreadable("a mission that is in no phase".into()))?;
        Ok(Self { row, snapshot, phase })
    }

    pub(crate) fn is_active(&self) -> bool {
        self.row.state == MissionState::Active
    }

    pub(crate) fn check_names(&self) -> Vec<String> {
        self.phase.required_checks.iter().map(|check| check.name.clone()).collect()
    }

    /// `REQUIRED_CHECK_CONTEXT`, or nothing for `None`.
    pub(crate) fn context_json(&self) -> String {
        if self.phase.capture_context == Some(false) {
            return String::new();
        }
        // The inputs stay text, so that no number is rounded.
        format!(
            r#"{{"blueprint_inputs":{},"mission_thread_id":{},"phase_entered_at":{}}}"#,
            self.snapshot.inputs_json,
            json!(self.row.labels.thread_id),
            json!(time::from_micros(self.row.entry_time)),
        )
    }

    pub(super) fn shown(&self) -> v1::Mission {
        let (row, snapshot) = (&self.row, self.snapshot.clone());
        let state = match row.state {
            MissionState::Active => v1::MissionState::Active,
            MissionState::Completed => v1::MissionState::Completed,
            MissionState::Ended => v1::MissionState::Ended,
        };
        v1::Mission {
            id: row.id.to_string(),
            state: state.into(),
            context: Some(fields::context(&row.labels)),
            repo_id: snapshot.repo_id,
            snapshot: Some(snapshot.blueprint),
            inputs_json: snapshot.inputs_json,
            build_digest: row.build_digest.clone(),
            phase: self.phase.name.clone(),
            entry: row.entry,
            phase_enter_time: Some(time::from_micros(row.entry_time)),
            create_time: Some(time::from_micros(row.create_time)),
            end_time: row.end_time.map(time::from_micros),
        }
    }
}
