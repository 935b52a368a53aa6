//! Removing what has grown old. Each call does one small batch, and any number of processes may call at once.
//!
//! No execution or decision goes before it is sealed into the audit log.

use sqlx::AnyConnection;

use crate::{Store, StoreError, blobs::prefix_of};

/// Leaves a blob's key, or a prefix that ends in "/", for [`Store::clear_removed_blobs`].
pub(crate) async fn remove_later(connection: &mut AnyConnection, path: &str) -> Result<(), StoreError> {
    let insert = sqlx::query("INSERT INTO removed_blobs (path) VALUES ($1) ON CONFLICT DO NOTHING");
    insert.bind(path).execute(connection).await?;
    Ok(())
}

impl Store {
    /// Removes up to `limit` executions that ended before this time, with their events and decisions, and says how
    /// many. Their blobs wait for [`Self::clear_removed_blobs`].
    pub async fn expire_executions(&self, before: i64, limit: u32) -> Result<u64, StoreError> {
        let query = sqlx::query_as(
            "SELECT id, tenant_id FROM executions WHERE end_time < $1 AND sealed = 1 AND NOT EXISTS (SELECT 1 \
             FROM policy_decisions WHERE execution_id = executions.id AND policy_decisions.sealed <> 1) \
             ORDER BY end_time LIMIT $2",
        );
        let mut due: Vec<(String, String)> =
            query.bind(before).bind(i64::from(limit)).fetch_all(&self.database.readers).await?;
        if due.is_empty() {
            return Ok(0);
        }
        // Two sweepers that lock rows in the same order cannot deadlock.
        due.sort();

        let (mut transaction, mut removed) = (self.database.writers.begin().await?, 0);
        for (id, tenant) in &due {
            let deleted =
                sqlx::query("DELETE FROM executions WHERE id = $1").bind(id).execute(&mut *transaction).await?;
            if deleted.rows_affected() == 0 {
                continue;
            }
            let decisions = sqlx::query("DELETE FROM policy_decisions WHERE execution_id = $1 AND sealed = 1");
            decisions.bind(id).execute(&mut *transaction).await?;
            remove_later(&mut transaction, &prefix_of(tenant, id)).await?;
            removed += 1;
        }
        transaction.commit().await?;
        Ok(removed)
    }

    /// Removes up to `limit` of the blobs, or folders of them, whose owners any process has removed, and says how
    /// many. One that will not go is logged, and tried again by a later call.
    pub async fn clear_removed_blobs(&self, limit: u32) -> Result<u64, StoreError> {
        let query = sqlx::query_scalar("SELECT path FROM removed_blobs ORDER BY failures, path LIMIT $1");
        let mut due: Vec<String> = query.bind(i64::from(limit)).fetch_all(&self.database.readers).await?;
        if due.is_empty() {
            return Ok(0);
        }
        due.sort();
        let (mut statements, mut cleared) = (Vec::new(), 0);
        for path in &due {
            statements.push(match self.remove_blobs_at(path).await {
                Ok(()) => {
                    cleared += 1;
                    "DELETE FROM removed_blobs WHERE path = $1"
                }
                Err(error) => {
                    tracing::warn!(path, %error, "cannot remove an unused blob");
                    "UPDATE removed_blobs SET failures = failures + 1 WHERE path = $1"
                }
            });
        }
        let mut transaction = self.database.writers.begin().await?;
        for (statement, path) in statements.into_iter().zip(&due) {
            sqlx::query(statement).bind(path).execute(&mut *transaction).await?;
        }
        transaction.commit().await?;
        Ok(cleared)
    }

    /// Removes up to `limit` decisions that belong to no execution and were made before this time, and says how many.
    pub async fn expire_decisions(&self, before: i64, limit: u32) -> Result<u64, StoreError> {
        let deleted = sqlx::query(
            "DELETE FROM policy_decisions WHERE id IN (SELECT id FROM policy_decisions \
             WHERE execution_id IS NULL AND create_time < $1 AND sealed = 1 ORDER BY create_time LIMIT $2)",
        );
        Ok(deleted.bind(before).bind(i64::from(limit)).execute(&self.database.writers).await?.rows_affected())
    }
}
