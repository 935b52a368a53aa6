//! Knowledge bases, the documents that they and attachments are made of, and what sessions have imported.

mod documents;
mod imports;

pub use documents::{Document, DocumentRoom, Part, Refused};
pub use imports::{Import, Index};
use sqlx::{Row, any::AnyRow};

use crate::{Store, StoreError, TenantId, artifacts::take_turn, error::without_nul, ids};

/// A collection of documents.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KnowledgeBase {
    /// Its id.
    pub id: String,
    /// Unique within its tenant.
    pub name: String,
    /// For people.
    pub description: String,
    /// It rises whenever its files change.
    pub revision: i64,
    /// When it was made.
    pub create_time: i64,
    /// How many files it has.
    pub file_count: i64,
    /// Their lengths, and their companions'.
    pub size_bytes: i64,
}

macro_rules! select_bases {
    ($rest:literal) => {
        concat!(
            "SELECT id, name, description, revision, create_time, \
             (SELECT COUNT(*) FROM documents WHERE tenant_id = $1 AND base_id = base.id) AS file_count, \
             (SELECT CAST(COALESCE(SUM(size_bytes + COALESCE(companion_bytes, 0)), 0) AS BIGINT) FROM documents \
                 WHERE tenant_id = $1 AND base_id = base.id) AS size_bytes \
             FROM knowledge_bases AS base WHERE tenant_id = $1 ",
            $rest
        )
    };
}

impl KnowledgeBase {
    /// An empty one, with a new id.
    pub fn new(name: String, description: String, create_time: i64) -> Self {
        Self { id: ids::fresh(), name, description, revision: 1, create_time, file_count: 0, size_bytes: 0 }
    }

    fn from_row(row: &AnyRow) -> Result<Self, StoreError> {
        Ok(Self {
            id: row.try_get("id")?,
            name: row.try_get("name")?,
            description: row.try_get("description")?,
            revision: row.try_get("revision")?,
            create_time: row.try_get("create_time")?,
            file_count: row.try_get("file_count")?,
            size_bytes: row.try_get("size_bytes")?,
        })
    }
}

impl Store {
    /// Commits a base, unless its name is taken or the tenant has `most` already.
    pub async fn create_knowledge_base(
        &self,
        tenant: &TenantId,
        base: &KnowledgeBase,
        most: i64,
    ) -> Result<Result<(), Refused>, StoreError> {
        let mut transaction = self.database.writers.begin().await?;
        take_turn(&mut transaction, tenant).await?;
        let count = sqlx::query_scalar("SELECT COUNT(*) FROM knowledge_bases WHERE tenant_id = $1");
        let count: i64 = count.bind(tenant.as_str()).fetch_one(&mut *transaction).await?;
        if count >= most {
            return Ok(Err(Refused::Full));
        }
        let inserted = sqlx::query(
            "INSERT INTO knowledge_bases (id, tenant_id, name, description, revision, create_time) \
             VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (tenant_id, name) DO NOTHING",
        )
        .bind(base.id.as_str())
        .bind(tenant.as_str())
        .bind(without_nul("the name", &base.name)?)
        .bind(without_nul("the description", &base.description)?)
        .bind(base.revision)
        .bind(base.create_time)
        .execute(&mut *transaction)
        .await?;
        transaction.commit().await?;
        Ok(if inserted.rows_affected() == 1 { Ok(()) } else { Err(Refused::NameTaken(base.name.clone())) })
    }

    /// The tenant's base with this id, or else with this name.
    pub async fn knowledge_base(&self, tenant: &TenantId, key: &str) -> Result<Option<KnowledgeBase>, StoreError> {
        let query = sqlx::query(select_bases!("AND (id = $2 OR name = $2) ORDER BY id = $2 DESC LIMIT 1"));
        let query = query.bind(tenant.as_str()).bind(without_nul("the id", key)?);
        query.fetch_optional(&self.database.readers).await?.as_ref().map(KnowledgeBase::from_row).transpose()
    }

    /// Up to `limit` bases whose names come after this one, in order.
    pub async fn knowledge_bases(
        &self,
        tenant: &TenantId,
        after: &str,
        limit: u32,
    ) -> Result<Vec<KnowledgeBase>, StoreError> {
        let query = sqlx::query(select_bases!("AND name > $2 ORDER BY name LIMIT $3"));
        let query = query.bind(tenant.as_str()).bind(without_nul("the name", after)?).bind(i64::from(limit));
        query.fetch_all(&self.database.readers).await?.iter().map(KnowledgeBase::from_row).collect()
    }

    /// Deletes a base with its files. False, and nothing changes, if it has more than `most_files`.
    pub async fn delete_knowledge_base(
        &self,
        tenant: &TenantId,
        id: &str,
        most_files: usize,
    ) -> Result<bool, StoreError> {
        let mut transaction = self.database.writers.begin().await?;
        take_turn(&mut transaction, tenant).await?;
        let base = sqlx::query("DELETE FROM knowledge_bases WHERE tenant_id = $1 AND id = $2");
        if base.bind(tenant.as_str()).bind(id).execute(&mut *transaction).await?.rows_affected() == 0 {
            return Ok(true);
        }
        let files = sqlx::query_scalar("DELETE FROM documents WHERE tenant_id = $1 AND base_id = $2 RETURNING id");
        let deleted: Vec<String> = files.bind(tenant.as_str()).bind(id).fetch_all(&mut *transaction).await?;
        if deleted.len() > most_files {
            return Ok(false);
        }
        self.commit_without(transaction, tenant, &deleted).await.map(|()| true)
    }
}
