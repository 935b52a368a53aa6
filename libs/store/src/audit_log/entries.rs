//! Reading the audit log's entries.

use sqlx::{AssertSqlSafe, Row, any::AnyRow};

use crate::{Store, StoreError, TenantId, error::without_nul};

/// The parts of an entry that have columns of their own.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct AuditFacets {
    /// The id of the row that it was made from.
    pub source_id: String,
    /// The name of an [`super::AuditKind`].
    pub kind: String,
    /// An execution's status, a decision's verdict, or "applied".
    pub status: String,
    /// The agent.
    pub bot_id: String,
    /// The conversation.
    pub thread_id: String,
    /// The person.
    pub user_id: String,
    /// When it happened. For an execution that is its end.
    pub create_time: i64,
}

impl AuditFacets {
    pub(super) fn from_row(row: &AnyRow, kind: String) -> Result<Self, StoreError> {
        Ok(Self {
            source_id: row.try_get("source_id")?,
            kind,
            status: row.try_get("status")?,
            bot_id: row.try_get("bot_id")?,
            thread_id: row.try_get("thread_id")?,
            user_id: row.try_get("user_id")?,
            create_time: row.try_get("create_time")?,
        })
    }
}

/// One entry.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AuditEntry {
    /// Whose log it is in.
    pub tenant: TenantId,
    /// Its place there, from 1.
    pub sequence: i64,
    /// What filters look at.
    pub facets: AuditFacets,
    /// The line of JSON that was sealed.
    pub text: String,
}

impl AuditEntry {
    fn from_row(row: &AnyRow) -> Result<Self, StoreError> {
        Ok(Self {
            tenant: TenantId(row.try_get("tenant_id")?),
            sequence: row.try_get("sequence")?,
            facets: AuditFacets::from_row(row, row.try_get("kind")?)?,
            text: row.try_get("entry")?,
        })
    }
}

/// Which entries to read. What is empty or `None` matches any.
#[derive(Clone, Debug, Default)]
pub struct AuditFilter {
    /// Whose log.
    pub tenant: Option<TenantId>,
    /// Its `source_id` and `create_time` are not looked at.
    pub like: AuditFacets,
    /// The first moment.
    pub since: Option<i64>,
    /// The first moment that is left out.
    pub until: Option<i64>,
}

/// The last entry that a listing has shown.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AuditCursor {
    /// Its time.
    pub create_time: i64,
    /// Its tenant.
    pub tenant: TenantId,
    /// Its place.
    pub sequence: i64,
}

impl Store {
    /// Up to `limit` entries that match, newest first, starting past `after`.
    pub async fn newest_audit_entries(
        &self,
        filter: &AuditFilter,
        after: Option<&AuditCursor>,
        limit: u32,
    ) -> Result<Vec<AuditEntry>, StoreError> {
        let (time, tenant, sequence) =
            after.map_or((i64::MAX, "", 0), |last| (last.create_time, last.tenant.as_str(), last.sequence));
        let range = "create_time <= $1 AND (create_time, tenant_id, sequence) < ($1, $3, $2)";
        let order = "create_time DESC, tenant_id DESC, sequence DESC";
        self.audit_entries(filter, (range, order), (time, sequence, tenant), limit).await
    }

    /// Up to `limit` of one tenant's entries `first..=last` that match, in the order of its log.
    pub async fn audit_entries_between(
        &self,
        tenant: &TenantId,
        filter: &AuditFilter,
        (first, last): (i64, i64),
        limit: u32,
    ) -> Result<Vec<AuditEntry>, StoreError> {
        let range = "tenant_id = $3 AND sequence BETWEEN $1 AND $2";
        self.audit_entries(filter, (range, "sequence"), (first, last, tenant.as_str()), limit).await
    }

    async fn audit_entries(
        &self,
        filter: &AuditFilter,
        (range, order): (&str, &str),
        bounds: (i64, i64, &str),
        limit: u32,
    ) -> Result<Vec<AuditEntry>, StoreError> {
        let like = &filter.like;
        let texts = [
            ("tenant_id", filter.tenant.as_ref().map_or("", TenantId::as_str)),
            ("kind", &like.kind),
            ("status", &like.status),
            ("bot_id", &like.bot_id),
            ("thread_id", &like.thread_id),
            ("user_id", &like.user_id),
        ];
        let texts: Vec<_> = texts.into_iter().filter(|(_, value)| !value.is_empty()).collect();
        let times = [(">=", filter.since), ("<", filter.until)];
        let times: Vec<_> = times.into_iter().filter_map(|(sign, time)| Some((sign, time?))).collect();

        let mut sql = format!("SELECT * FROM audit_entries WHERE {range}");
        for (number, (column, _)) in (5..).zip(&texts) {
            // The second term lets the planner use a partial index without seeing the value.
            sql += &format!(" AND {column} = ${number} AND {column} <> ''");
        }
        for (number, (sign, _)) in (5 + texts.len()..).zip(&times) {
            sql += &format!(" AND create_time {sign} ${number}");
        }
        // Only this file's own text is formatted in.
        let query = sqlx::query(AssertSqlSafe(format!("{sql} ORDER BY {order} LIMIT $4")));
        let mut query = query.bind(bounds.0).bind(bounds.1).bind(bounds.2).bind(i64::from(limit));
        for (column, value) in texts {
            query = query.bind(without_nul(column, value)?);
        }
        let query = times.into_iter().fold(query, |query, (_, time)| query.bind(time));
        query.fetch_all(&self.database.readers).await?.iter().map(AuditEntry::from_row).collect()
    }
}
