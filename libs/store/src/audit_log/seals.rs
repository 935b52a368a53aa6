//! Adding to the audit log, and trimming it. Each is one transaction that begins by claiming the next seal's number.

use sqlx::{AnyConnection, AssertSqlSafe};

use super::{AuditEntry, AuditKind};
use crate::{Store, StoreError, TenantId};

/// One link of a tenant's chain.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AuditSeal {
    /// Its place in the chain, from 1.
    pub number: i64,
    /// Of the last entry that it or an earlier seal covers.
    pub last_sequence: i64,
    /// What was signed, with the signature.
    pub envelope: String,
}

/// Where a tenant's log ends.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AuditTail {
    /// The newest seal.
    pub head: Option<AuditSeal>,
    /// The highest sequence that any entry had just before that seal was read, or 0.
    pub last_sequence: i64,
}

impl AuditSeal {
    fn from_columns((number, last_sequence, envelope): (i64, i64, String)) -> Self {
        Self { number, last_sequence, envelope }
    }

    async fn claim(&self, connection: &mut AnyConnection, tenant: &TenantId) -> Result<bool, StoreError> {
        let insert = sqlx::query(
            "INSERT INTO audit_seals (tenant_id, number, last_sequence, envelope) VALUES ($1, $2, $3, $4) \
             ON CONFLICT DO NOTHING",
        );
        let insert = insert.bind(tenant.as_str()).bind(self.number).bind(self.last_sequence);
        if insert.bind(self.envelope.as_str()).execute(&mut *connection).await?.rows_affected() == 0 {
            return Ok(false);
        }
        // A number is also free once its seal has been trimmed.
        let later = sqlx::query("SELECT 1 FROM audit_seals WHERE tenant_id = $1 AND number > $2 LIMIT 1");
        Ok(later.bind(tenant.as_str()).bind(self.number).fetch_optional(connection).await?.is_none())
    }
}

impl Store {
    /// Where a tenant's log ends.
    pub async fn audit_tail(&self, tenant: &TenantId) -> Result<AuditTail, StoreError> {
        let last =
            sqlx::query_scalar("SELECT sequence FROM audit_entries WHERE tenant_id = $1 ORDER BY 1 DESC LIMIT 1");
        let last_sequence = last.bind(tenant.as_str()).fetch_optional(&self.database.readers).await?.unwrap_or(0);
        let head = sqlx::query_as(
            "SELECT number, last_sequence, envelope FROM audit_seals WHERE tenant_id = $1 ORDER BY number DESC LIMIT 1",
        );
        let head = head.bind(tenant.as_str()).fetch_optional(&self.database.readers).await?;
        Ok(AuditTail { head: head.map(AuditSeal::from_columns), last_sequence })
    }

    /// Up to `limit` of a tenant's seals, in order, from the one after `after`.
    pub async fn audit_seals(&self, tenant: &TenantId, after: i64, limit: u32) -> Result<Vec<AuditSeal>, StoreError> {
        let query = sqlx::query_as(
            "SELECT number, last_sequence, envelope FROM audit_seals WHERE tenant_id = $1 AND number > $2 \
             ORDER BY number LIMIT $3",
        );
        let rows = query.bind(tenant.as_str()).bind(after).bind(i64::from(limit)).fetch_all(&self.database.readers);
        Ok(rows.await?.into_iter().map(AuditSeal::from_columns).collect())
    }

    /// Commits a seal and its entries, and marks their sources. It is false, and nothing changes, if another process
    /// got there first.
    pub async fn seal(
        &self,
        tenant: &TenantId,
        seal: &AuditSeal,
        entries: &[(AuditKind, AuditEntry)],
    ) -> Result<bool, StoreError> {
        let mut transaction = self.database.writers.begin().await?;
        if !seal.claim(&mut transaction, tenant).await? {
            return Ok(false);
        }
        for (kind, AuditEntry { sequence, facets, text, .. }) in entries {
            let mark = format!("UPDATE {} SET sealed = 1 WHERE id = $1 AND sealed = 0", kind.table());
            let marked = sqlx::query(AssertSqlSafe(mark)).bind(facets.source_id.as_str()).execute(&mut *transaction);
            if marked.await?.rows_affected() == 0 {
                return Ok(false);
            }
            let insert = sqlx::query(
                "INSERT INTO audit_entries (sequence, create_time, tenant_id, source_id, kind, status, bot_id, \
                 thread_id, user_id, entry) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)",
            );
            let insert = insert.bind(*sequence).bind(facets.create_time).bind(tenant.as_str());
            let texts = [
                &facets.source_id,
                &facets.kind,
                &facets.status,
                &facets.bot_id,
                &facets.thread_id,
                &facets.user_id,
                text,
            ];
            texts
                .into_iter()
                .fold(insert, |insert, text| insert.bind(text.as_str()))
                .execute(&mut *transaction)
                .await?;
        }
        transaction.commit().await?;
        Ok(true)
    }

    /// Removes the seals up to `through`, with their entries, and commits the seal that says so. It is false, and
    /// nothing changes, if another process got there first.
    pub async fn trim_audit_log(
        &self,
        tenant: &TenantId,
        seal: &AuditSeal,
        through: &AuditSeal,
    ) -> Result<bool, StoreError> {
        let mut transaction = self.database.writers.begin().await?;
        if !seal.claim(&mut transaction, tenant).await? {
            return Ok(false);
        }
        for (statement, last) in [
            ("DELETE FROM audit_seals WHERE tenant_id = $1 AND number <= $2", through.number),
            ("DELETE FROM audit_entries WHERE tenant_id = $1 AND sequence <= $2", through.last_sequence),
        ] {
            sqlx::query(statement).bind(tenant.as_str()).bind(last).execute(&mut *transaction).await?;
        }
        transaction.commit().await?;
        Ok(true)
    }
}
