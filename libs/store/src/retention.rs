//! Removing what has grown old. Each call does one small batch, and any number of processes may call at once.

use crate::{ExecutionId, Store, StoreError, TenantId};

impl Store {
    /// Removes up to `limit` executions that ended before this time, with their events and decisions, and says how
    /// many. Their blobs wait for [`Self::clear_removed_blobs`].
    pub async fn expire_executions(&self, before: i64, limit: u32) -> Result<u64, StoreError> {
        let query = sqlx::query_as("SELECT id, tenant_id FROM executions WHERE end_time < $1 ORDER BY end_time LIMIT $2");
        let mut due: Vec<(String, String)> =
            query.bind(before).bind(i64::from(limit)).fetch_all(&self.database.readers).await?;
        if due.is_empty() {
            return Ok(0);
        }
        // Two sweepers that lock rows in the same order cannot deadlock.
        due.sort();

        let (mut transaction, mut removed) = (self.database.writers.begin().await?, 0);
        for (id, tenant) in &due {
            let deleted = sqlx::query("DELETE FROM executions WHERE id = $1").bind(id).execute(&mut *transaction).await?;
            if deleted.rows_affected() == 0 {
                continue;
            }
            let decisions = sqlx::query("DELETE FROM policy_decisions WHERE execution_id = $1");
            decisions.bind(id).execute(&mut *transaction).await?;
            let note = sqlx::query("INSERT INTO removed_executions (id, tenant_id) VALUES ($1, $2)");
            note.bind(id).bind(tenant).execute(&mut *transaction).await?;
            removed += 1;
        }
        transaction.commit().await?;
        Ok(removed)
    }

    /// Removes the blobs of up to `limit` executions that any process has removed, and says of how many. One whose
    /// blobs will not go is logged, and tried again by a later call.
    pub async fn clear_removed_blobs(&self, limit: u32) -> Result<u64, StoreError> {
        // Newest first, so that those which keep failing do not stand in the way of the rest.
        let query = sqlx::query_as("SELECT id, tenant_id FROM removed_executions ORDER BY id DESC LIMIT $1");
        let due: Vec<(String, String)> = query.bind(i64::from(limit)).fetch_all(&self.database.readers).await?;
        let mut cleared = Vec::new();
        for (id, tenant) in due {
            let id = ExecutionId(id);
            match self.remove_blobs_of(&TenantId(tenant), &id).await {
                Ok(()) => cleared.push(id),
                Err(error) => tracing::warn!(execution = %id, %error, "cannot remove an execution's blobs"),
            }
        }
        if cleared.is_empty() {
            return Ok(0);
        }
        let mut transaction = self.database.writers.begin().await?;
        for id in &cleared {
            let note = sqlx::query("DELETE FROM removed_executions WHERE id = $1");
            note.bind(id.as_str()).execute(&mut *transaction).await?;
        }
        transaction.commit().await?;
        Ok(cleared.len() as u64)
    }

    /// Removes up to `limit` decisions that belong to no execution and were made before this time, and says how many.
    pub async fn expire_decisions(&self, before: i64, limit: u32) -> Result<u64, StoreError> {
        let deleted = sqlx::query(
            "DELETE FROM policy_decisions WHERE id IN (SELECT id FROM policy_decisions \
             WHERE execution_id IS NULL AND create_time < $1 ORDER BY create_time LIMIT $2)",
        );
        Ok(deleted.bind(before).bind(i64::from(limit)).execute(&self.database.writers).await?.rows_affected())
    }
}
