//! The rows that the audit log is made from, in one shape.

use sha2::{Digest, Sha256};
use sqlx::{AssertSqlSafe, Row, any::AnyRow};

use super::AuditFacets;
use crate::{Store, StoreError, TenantId};

/// The table that a row is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AuditKind {
    /// An administrative change.
    Change,
    /// A guard's decision.
    Decision,
    /// An execution that has ended.
    Execution,
}

impl AuditKind {
    /// Of rows with the same time, the earlier kind comes first.
    pub const ALL: [Self; 3] = [Self::Change, Self::Decision, Self::Execution];

    /// How the log names it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Change => "change",
            Self::Decision => "decision",
            Self::Execution => "execution",
        }
    }

    pub(super) fn table(self) -> &'static str {
        match self {
            Self::Change => "admin_changes",
            Self::Decision => "policy_decisions",
            Self::Execution => "executions",
        }
    }

    fn columns(self) -> &'static str {
        match self {
            Self::Change => {
                "'applied' AS status, '' AS bot_id, '' AS thread_id, '' AS user_id, create_time, action, \
                 COALESCE(by_token_id, '') AS token_id, subject_id, '' AS code_sha256, detail"
            }
            Self::Decision => {
                "verdict AS status, bot_id, thread_id, user_id, create_time, guard AS action, '' AS token_id, \
                 COALESCE(execution_id, '') AS subject_id, code_sha256, COALESCE(rule, '') AS rule, detail"
            }
            Self::Execution => {
                "status, bot_id, thread_id, user_id, COALESCE(end_time, 0) AS create_time, kind AS action, token_id, \
                 id AS subject_id, code_sha256, session_id, scan_id, environment, build_digest, isolation_tier, \
                 create_time AS request_time"
            }
        }
    }

    /// Which rows are ready, and in what order.
    fn unsealed(self) -> &'static str {
        match self {
            Self::Change => "sealed = 0 ORDER BY create_time",
            // What running code gave rise to may yet be withheld by the judge.
            Self::Decision => {
                "sealed = 0 AND (guard NOT IN ('egress', 'runtime') OR NOT EXISTS (SELECT 1 FROM executions \
                 WHERE executions.id = execution_id AND end_time IS NULL)) ORDER BY create_time"
            }
            Self::Execution => "sealed = 0 AND end_time IS NOT NULL ORDER BY end_time",
        }
    }
}

/// A row that will not change again. Names are kept as text, so that no value can hold up the log. What a kind of row
/// lacks is empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AuditSource {
    /// Its table.
    pub kind: AuditKind,
    /// What filters look at.
    pub facets: AuditFacets,
    /// An execution's kind, a decision's guard, or a change's action.
    pub action: String,
    /// The token that asked.
    pub token_id: String,
    /// The execution, or what was changed.
    pub subject_id: String,
    /// The digest of the code.
    pub code_sha256: String,
    /// The first rule broken.
    pub rule: String,
    /// A decision's encoded reasons, or a change's JSON.
    pub detail: Vec<u8>,
    /// An execution's session.
    pub session_id: String,
    /// An execution's scan.
    pub scan_id: String,
    /// An execution's environment.
    pub environment: String,
    /// An execution's build.
    pub build_digest: String,
    /// An execution's tier.
    pub isolation_tier: String,
    /// When an execution was asked for.
    pub request_time: i64,
}

impl AuditSource {
    fn from_row(kind: AuditKind, row: &AnyRow) -> Result<Self, StoreError> {
        let only = |owner, column| if kind == owner { row.try_get(column) } else { Ok(String::new()) };
        Ok(Self {
            kind,
            facets: AuditFacets::from_row(row, kind.name().to_owned())?,
            action: row.try_get("action")?,
            token_id: row.try_get("token_id")?,
            subject_id: row.try_get("subject_id")?,
            code_sha256: row.try_get("code_sha256")?,
            rule: only(AuditKind::Decision, "rule")?,
            detail: match kind {
                AuditKind::Decision => row.try_get("detail")?,
                _ => only(AuditKind::Change, "detail")?.into_bytes(),
            },
            session_id: only(AuditKind::Execution, "session_id")?,
            scan_id: only(AuditKind::Execution, "scan_id")?,
            environment: only(AuditKind::Execution, "environment")?,
            build_digest: only(AuditKind::Execution, "build_digest")?,
            isolation_tier: only(AuditKind::Execution, "isolation_tier")?,
            request_time: if kind == AuditKind::Execution { row.try_get("request_time")? } else { 0 },
        })
    }

    /// Sealed entries hold this, so what it covers can never change. A decision's reasons are left out, because they
    /// may quote what the judge withheld, and a digest would confirm a guess.
    pub fn sha256(&self) -> String {
        let AuditFacets { source_id, kind, status, bot_id, thread_id, user_id, create_time } = &self.facets;
        let times = format!("{create_time} {}", self.request_time);
        let common = [source_id, kind, status, bot_id, thread_id, user_id, &times, &self.action, &self.token_id];
        let own = [&self.subject_id, &self.code_sha256, &self.rule, &self.session_id, &self.scan_id];
        let place = [&self.environment, &self.build_digest, &self.isolation_tier];
        let detail: &[u8] = if self.kind == AuditKind::Change { &self.detail } else { &[] };
        digest_of(common.into_iter().chain(own).chain(place).map(String::as_bytes).chain([detail]))
    }
}

/// Each part is preceded by its length, so that no two lists have the same bytes.
pub(super) fn digest_of<'a>(parts: impl Iterator<Item = &'a [u8]>) -> String {
    let add = |digest: Sha256, part: &[u8]| digest.chain_update((part.len() as u64).to_be_bytes()).chain_update(part);
    hex::encode(parts.fold(Sha256::new(), add).finalize())
}

impl Store {
    /// The tenants that may have rows to seal.
    pub async fn tenants_to_seal(&self) -> Result<Vec<TenantId>, StoreError> {
        let query = sqlx::query_scalar(
            "SELECT tenant_id FROM executions WHERE sealed = 0 AND end_time IS NOT NULL \
             UNION SELECT tenant_id FROM policy_decisions WHERE sealed = 0 \
             UNION SELECT tenant_id FROM admin_changes WHERE sealed = 0",
        );
        Ok(query.fetch_all(&self.database.readers).await?.into_iter().map(TenantId).collect())
    }

    /// The oldest of a tenant's rows that are ready to be sealed, up to `limit`.
    pub async fn unsealed(&self, tenant: &TenantId, limit: u32) -> Result<Vec<AuditSource>, StoreError> {
        let mut all = Vec::new();
        for kind in AuditKind::ALL {
            all.extend(self.sources(kind, tenant, &format!("{} LIMIT $2", kind.unsealed()), &[limit.into()]).await?);
        }
        all.sort_by_key(|source| source.facets.create_time);
        all.truncate(limit as usize);
        Ok(all)
    }

    /// Those that remain of the rows from which the entries `first..=last` were made.
    pub async fn sources_of(&self, tenant: &TenantId, first: i64, last: i64) -> Result<Vec<AuditSource>, StoreError> {
        let wanted = "id IN (SELECT source_id FROM audit_entries WHERE tenant_id = $1 AND sequence BETWEEN $2 AND $3)";
        let mut all = Vec::new();
        for kind in AuditKind::ALL {
            all.extend(self.sources(kind, tenant, wanted, &[first, last]).await?);
        }
        Ok(all)
    }

    async fn sources(
        &self,
        kind: AuditKind,
        tenant: &TenantId,
        condition: &str,
        numbers: &[i64],
    ) -> Result<Vec<AuditSource>, StoreError> {
        let (columns, table) = (kind.columns(), kind.table());
        // Only this file's own text is formatted in.
        let sql = format!("SELECT id AS source_id, {columns} FROM {table} WHERE tenant_id = $1 AND {condition}");
        let query = sqlx::query(AssertSqlSafe(sql)).bind(tenant.as_str());
        let rows = numbers.iter().fold(query, |query, number| query.bind(*number)).fetch_all(&self.database.readers);
        rows.await?.iter().map(|row| AuditSource::from_row(kind, row)).collect()
    }
}
