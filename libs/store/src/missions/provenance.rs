//! The record of each attempt at a check. It is written in the transactions of its execution.

use sqlx::{AnyConnection, Row, any::AnyRow};

use super::Mission;
use crate::{ExecutionId, Store, StoreError, TenantId, error::without_nul, record::named};

macro_rules! select_attempts {
    ($rest:literal) => {
        concat!("SELECT execution_id, attempt, check_name, result, evidence FROM provenance ", $rest)
    };
}

named! {
    /// What an attempt came to.
    AttemptResult {
        /// Its execution has not ended.
        Pending = "pending",
        /// It exited as expected.
        Passed = "passed",
        /// It ended in any other way.
        Failed = "failed",
    }
}

/// One attempt at a check.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Attempt {
    /// Its execution, which may have been removed since.
    pub execution: ExecutionId,
    /// Its place among its mission's attempts, from 1. The store assigns it.
    pub number: i64,
    /// The name that was asked for.
    pub check_name: String,
    /// What it came to.
    pub result: AttemptResult,
    /// The gateway's encoding of all that is known of it.
    pub evidence: Vec<u8>,
}

impl Attempt {
    fn from_row(row: &AnyRow) -> Result<Self, StoreError> {
        Ok(Self {
            execution: ExecutionId(row.try_get("execution_id")?),
            number: row.try_get("attempt")?,
            check_name: row.try_get("check_name")?,
            result: AttemptResult::from_name(row.try_get("result")?)?,
            evidence: row.try_get("evidence")?,
        })
    }

    /// False if the mission has moved or ended since it was read. Otherwise it cannot until this transaction is over.
    pub(crate) async fn insert(&self, connection: &mut AnyConnection, mission: &Mission) -> Result<bool, StoreError> {
        let numbers: Vec<i64> = sqlx::query_scalar(
            "UPDATE missions SET attempts = attempts + 1 WHERE id = $1 AND entry = $2 AND state = $3 \
             RETURNING attempts",
        )
        .bind(mission.id.as_str())
        .bind(mission.entry)
        .bind(mission.state.name())
        .fetch_all(&mut *connection)
        .await?;
        let Some(&number) = numbers.first() else { return Ok(false) };
        sqlx::query(
            "INSERT INTO provenance (execution_id, tenant_id, mission_id, attempt, entry, check_name, result, \
             evidence) VALUES ($1, $2, $3, $4, $5, $6, $7, $8)",
        )
        .bind(self.execution.as_str())
        .bind(mission.tenant.as_str())
        .bind(mission.id.as_str())
        .bind(number)
        .bind(mission.entry)
        .bind(without_nul("check_name", &self.check_name)?)
        .bind(self.result.name())
        .bind(self.evidence.as_slice())
        .execute(connection)
        .await?;
        Ok(true)
    }

    pub(crate) async fn complete(&self, connection: &mut AnyConnection) -> Result<(), StoreError> {
        sqlx::query("UPDATE provenance SET result = $1, evidence = $2 WHERE execution_id = $3 AND result = $4")
            .bind(self.result.name())
            .bind(self.evidence.as_slice())
            .bind(self.execution.as_str())
            .bind(AttemptResult::Pending.name())
            .execute(connection)
            .await?;
        Ok(())
    }
}

pub(super) async fn latest(
    connection: &mut AnyConnection,
    mission: &Mission,
    checks: &[String],
) -> Result<Vec<Attempt>, StoreError> {
    let mut attempts = Vec::new();
    for name in checks {
        let query =
            select_attempts!("WHERE mission_id = $1 AND entry = $2 AND check_name = $3 ORDER BY attempt DESC LIMIT 1");
        let query = sqlx::query(query).bind(mission.id.as_str()).bind(mission.entry).bind(name.as_str());
        attempts.extend(query.fetch_optional(&mut *connection).await?.as_ref().map(Attempt::from_row).transpose()?);
    }
    Ok(attempts)
}

impl Store {
    /// The attempt that one of a tenant's executions made.
    pub async fn attempt(&self, tenant: &TenantId, execution: &ExecutionId) -> Result<Option<Attempt>, StoreError> {
        let query = sqlx::query(select_attempts!("WHERE execution_id = $1 AND tenant_id = $2"));
        let row = query.bind(execution.as_str()).bind(tenant.as_str()).fetch_optional(&self.database.readers).await?;
        row.as_ref().map(Attempt::from_row).transpose()
    }

    /// Up to `limit` of a mission's attempts, in order, starting past the number `after`.
    pub async fn attempts(&self, mission: &Mission, after: i64, limit: u32) -> Result<Vec<Attempt>, StoreError> {
        let query = sqlx::query(select_attempts!("WHERE mission_id = $1 AND attempt > $2 ORDER BY attempt LIMIT $3"));
        let query = query.bind(mission.id.as_str()).bind(after).bind(i64::from(limit));
        query.fetch_all(&self.database.readers).await?.iter().map(Attempt::from_row).collect()
    }

    /// The latest attempt in the mission's current entry at each of these checks that has had one.
    pub async fn latest_attempts(&self, mission: &Mission, checks: &[String]) -> Result<Vec<Attempt>, StoreError> {
        latest(&mut *self.database.readers.acquire().await?, mission, checks).await
    }
}
