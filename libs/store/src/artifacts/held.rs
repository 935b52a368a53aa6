//! Artifacts that wait for the judge's verdict on their execution.

use super::{ArtifactVersion, take_turn};
use crate::{ExecutionId, Store, StoreError, TenantId};

impl Store {
    /// The executions that have artifacts held, within one tenant or all.
    pub async fn artifact_holders(
        &self,
        tenant: Option<&TenantId>,
    ) -> Result<Vec<(TenantId, ExecutionId)>, StoreError> {
        let query = match tenant {
            Some(tenant) => sqlx::query_as(
                "SELECT DISTINCT tenant_id, held_for FROM artifacts WHERE held_for <> '' AND tenant_id = $1",
            )
            .bind(tenant.as_str()),
            None => sqlx::query_as("SELECT DISTINCT tenant_id, held_for FROM artifacts WHERE held_for <> ''"),
        };
        let rows: Vec<(String, String)> = query.fetch_all(&self.database.readers).await?;
        Ok(rows.into_iter().map(|(tenant, id)| (TenantId(tenant), ExecutionId(id))).collect())
    }

    /// Marks what an execution has written so far as put before the judge, and returns it.
    pub async fn submit_artifacts(
        &self,
        tenant: &TenantId,
        id: &ExecutionId,
    ) -> Result<Vec<ArtifactVersion>, StoreError> {
        let rows = sqlx::query(
            "UPDATE artifacts SET judged = 1 WHERE held_for <> '' AND tenant_id = $1 AND held_for = $2 \
             RETURNING id, path, execution_id, content_type, size_bytes, sha256, update_time",
        )
        .bind(tenant.as_str())
        .bind(id.as_str())
        .fetch_all(&self.database.writers)
        .await?;
        rows.iter().map(ArtifactVersion::from_row).collect()
    }

    /// Shows everyone those of an execution's artifacts that were put before the judge, and deletes the rest. Where
    /// a path has another version, the later one stays.
    pub async fn release_artifacts(&self, tenant: &TenantId, id: &ExecutionId) -> Result<(), StoreError> {
        let steps = [
            "DELETE FROM artifacts WHERE held_for <> '' AND tenant_id = $1 AND held_for = $2 AND (judged = 0 \
             OR EXISTS (SELECT 1 FROM artifacts AS shown WHERE shown.tenant_id = $1 AND shown.held_for = '' \
                 AND shown.bot_id = artifacts.bot_id AND shown.thread_id = artifacts.thread_id \
                 AND shown.path = artifacts.path AND shown.update_time > artifacts.update_time)) RETURNING data_blob",
            "DELETE FROM artifacts WHERE tenant_id = $1 AND held_for = '' AND (bot_id, thread_id, path) IN \
             (SELECT bot_id, thread_id, path FROM artifacts WHERE held_for <> '' AND tenant_id = $1 AND held_for = $2) \
             RETURNING data_blob",
        ];
        let (mut transaction, mut deleted) = (self.database.writers.begin().await?, Vec::new());
        take_turn(&mut transaction, tenant).await?;
        for step in steps {
            let step = sqlx::query_scalar::<_, Option<String>>(step).bind(tenant.as_str()).bind(id.as_str());
            deleted.extend(step.fetch_all(&mut *transaction).await?);
        }
        sqlx::query("UPDATE artifacts SET held_for = '' WHERE held_for <> '' AND tenant_id = $1 AND held_for = $2")
            .bind(tenant.as_str())
            .bind(id.as_str())
            .execute(&mut *transaction)
            .await?;
        self.commit_and_free(transaction, deleted).await.map(drop)
    }

    /// Deletes the artifacts that are held for an execution.
    pub async fn withhold_artifacts(&self, tenant: &TenantId, id: &ExecutionId) -> Result<(), StoreError> {
        let deletion = sqlx::query_scalar(
            "DELETE FROM artifacts WHERE held_for <> '' AND tenant_id = $1 AND held_for = $2 RETURNING data_blob",
        )
        .bind(tenant.as_str())
        .bind(id.as_str());
        self.delete_artifact_rows(deletion).await.map(drop)
    }
}
