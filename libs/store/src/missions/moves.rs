//! Takes a mission from one phase to another.

use sqlx::Connection;

use super::{Attempt, AttemptResult, Mission, MissionState, provenance};
use crate::{Action, Attribution, Store, StoreError};

/// Where a mission is to go.
#[derive(Clone, Copy, Debug)]
pub enum Step<'a> {
    /// Through the gate of its phase.
    Exit {
        /// The checks whose latest attempts in this entry must have passed.
        required: &'a [String],
        /// Whether no phase follows.
        is_last: bool,
    },
    /// Into the phase at this position.
    Enter(i64),
    /// Nowhere, ever again.
    End,
}

/// What came of a step.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Moved {
    /// It is committed, and the mission is now like this.
    To(Box<Mission>),
    /// The gate is shut. These are the latest attempts at its checks.
    Barred(Vec<Attempt>),
    /// The mission has moved, or ended, since it was read.
    Stale,
}

impl Store {
    /// Takes a step from the entry that `from` is in. `by` is given the attempts that opened the gate.
    pub async fn move_mission(
        &self,
        from: &Mission,
        step: Step<'_>,
        by: impl FnOnce(&[Attempt]) -> Attribution,
    ) -> Result<Moved, StoreError> {
        let mut connection = self.database.flushing_writer().await?;
        let mut transaction = connection.begin().await?;
        // Other steps, and new attempts, wait for this row. So nothing that is read below can be overtaken.
        let turn = sqlx::query("UPDATE missions SET entry = entry WHERE id = $1 AND entry = $2 AND end_time IS NULL");
        if turn.bind(from.id.as_str()).bind(from.entry).execute(&mut *transaction).await?.rows_affected() == 0 {
            return Ok(Moved::Stale);
        }
        let mut latest = Vec::new();
        if let Step::Exit { required, .. } = step {
            latest = provenance::latest(&mut transaction, from, required).await?;
            if latest.iter().filter(|attempt| attempt.result == AttemptResult::Passed).count() < required.len() {
                return Ok(Moved::Barred(latest));
            }
        }

        let by = by(&latest);
        let entering = |phase| Mission { phase, entry: from.entry + 1, entry_time: by.time, ..from.clone() };
        let over = |state| Mission { state, end_time: Some(by.time), ..from.clone() };
        let (to, action) = match step {
            Step::Exit { is_last: false, .. } => (entering(from.phase + 1), Action::ExitPhase),
            Step::Exit { is_last: true, .. } => (over(MissionState::Completed), Action::ExitPhase),
            Step::Enter(phase) => (entering(phase), Action::EnterPhase),
            Step::End => (over(MissionState::Ended), Action::EndMission),
        };
        sqlx::query(
            "UPDATE missions SET state = $1, phase = $2, entry = $3, entry_time = $4, end_time = $5 WHERE id = $6",
        )
        .bind(to.state.name())
        .bind(to.phase)
        .bind(to.entry)
        .bind(to.entry_time)
        .bind(to.end_time)
        .bind(to.id.as_str())
        .execute(&mut *transaction)
        .await?;
        by.log(&mut transaction, &to.tenant, action, to.id.as_str()).await?;
        transaction.commit().await?;
        Ok(Moved::To(Box::new(to)))
    }
}
