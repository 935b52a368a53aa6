//! Pages of a tenant's executions.

use sqlx::AssertSqlSafe;

use crate::{
    ExecutionId, Labels, Record, SessionId, Status, Store, StoreError, TenantId, error::without_nul,
    record::select_records,
};

/// Which executions to list.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// An empty label matches any.
    pub labels: Labels,
    /// `None` matches any.
    pub status: Option<Status>,
    /// `None` matches any.
    pub session: Option<SessionId>,
}

/// A place in a listing. New executions do not move it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cursor {
    /// That of the last execution seen.
    pub create_time: i64,
    /// That of the last execution seen.
    pub id: ExecutionId,
}

impl Store {
    /// Up to `limit` of a tenant's executions that match, newest first, starting past `after`.
    pub async fn list(
        &self,
        tenant: &TenantId,
        filter: &Filter,
        after: Option<&Cursor>,
        limit: u32,
    ) -> Result<Vec<Record>, StoreError> {
        let others = [
            ("session_id", filter.session.as_ref().map_or("", SessionId::as_str)),
            ("status", filter.status.map_or("", Status::name)),
        ];
        let wanted: Vec<_> =
            filter.labels.columns().into_iter().chain(others).filter(|(_, value)| !value.is_empty()).collect();

        let mut sql = String::from(select_records!("WHERE tenant_id = $1 AND (create_time, id) < ($2, $3)"));
        for (number, (column, _)) in (5..).zip(&wanted) {
            // The second term lets the planner use a partial index without seeing the value.
            sql += &format!(" AND {column} = ${number} AND {column} <> ''");
        }
        sql += " ORDER BY create_time DESC, id DESC LIMIT $4";

        // Only the column names above are formatted in.
        let mut query = sqlx::query(AssertSqlSafe(sql))
            .bind(tenant.as_str())
            .bind(after.map_or(i64::MAX, |cursor| cursor.create_time))
            .bind(after.map_or("", |cursor| cursor.id.as_str()))
            .bind(i64::from(limit));
        for (column, value) in wanted {
            query = query.bind(without_nul(column, value)?);
        }
        query.fetch_all(&self.database.readers).await?.iter().map(Record::from_row).collect()
    }
}
