//! The outputs that code has saved.

/// Selects what `Artifact::from_row` reads.
macro_rules! select_artifacts {
    ($rest:literal) => {
        concat!("SELECT id, path, execution_id, content_type, size_bytes, sha256, update_time FROM artifacts ", $rest)
    };
}

mod held;

use bytes::Bytes;
use sqlx::{
    Any, AnyConnection, Row, Transaction,
    any::{AnyArguments, AnyRow},
    query::QueryScalar,
};

use crate::{Content, ExecutionId, Store, StoreError, TenantId, error::without_nul, ids, retention::remove_later};

/// The artifacts of one thread, as one reader or writer sees them.
#[derive(Clone, Copy, Debug)]
pub struct Shelf<'a> {
    /// Whose they are.
    pub tenant: &'a TenantId,
    /// The agent.
    pub bot_id: &'a str,
    /// The conversation.
    pub thread_id: &'a str,
    /// An execution whose output awaits the judge. What it writes is seen by it alone, in place of other versions.
    pub held_for: Option<&'a ExecutionId>,
}

impl Shelf<'_> {
    fn holder(&self) -> &str {
        self.held_for.map_or("", ExecutionId::as_str)
    }
}

/// What is known of an artifact besides its bytes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Artifact {
    /// Its name on its shelf.
    pub path: String,
    /// Its writer, if that was an execution.
    pub execution: Option<ExecutionId>,
    /// Its media type.
    pub content_type: String,
    /// Its length.
    pub size_bytes: i64,
    /// The digest of its bytes.
    pub sha256: String,
    /// When it was written.
    pub update_time: i64,
}

/// One version of an artifact, which leads to its bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ArtifactVersion {
    id: String,
    /// Its description.
    pub artifact: Artifact,
}

impl ArtifactVersion {
    fn from_row(row: &AnyRow) -> Result<Self, StoreError> {
        let artifact = Artifact {
            path: row.try_get("path")?,
            execution: ExecutionId::parse(row.try_get("execution_id")?),
            content_type: row.try_get("content_type")?,
            size_bytes: row.try_get("size_bytes")?,
            sha256: row.try_get("sha256")?,
            update_time: row.try_get("update_time")?,
        };
        Ok(Self { id: row.try_get("id")?, artifact })
    }
}

/// The most that all of a tenant's artifacts may come to.
#[derive(Clone, Copy, Debug)]
pub struct ArtifactRoom {
    /// Their number.
    pub count: i64,
    /// Their lengths together.
    pub bytes: i64,
}

/// Which of a shelf's artifacts to list.
#[derive(Clone, Copy, Debug, Default)]
pub struct ArtifactFilter<'a> {
    /// Those whose paths begin with this.
    pub prefix: &'a str,
    /// Those whose paths come after this.
    pub after: &'a str,
    /// Those that this execution wrote.
    pub execution: Option<&'a ExecutionId>,
}

/// The `data_blob` of each row that a statement has deleted.
type Deleted = Vec<Option<String>>;
type Deletion<'a> = QueryScalar<'a, Any, Option<String>, AnyArguments>;

/// Makes a tenant's writers take turns until the transaction ends. PostgreSQL would let them overlap.
pub(crate) async fn take_turn(transaction: &mut AnyConnection, tenant: &TenantId) -> Result<(), StoreError> {
    let lock = sqlx::query("UPDATE tenants SET create_time = create_time WHERE id = $1");
    lock.bind(tenant.as_str()).execute(transaction).await?;
    Ok(())
}

impl Store {
    /// Saves an artifact in place of any at its path. False, and nothing changes, if there is no room for it.
    pub async fn put_artifact(
        &self,
        shelf: Shelf<'_>,
        artifact: &Artifact,
        bytes: Bytes,
        room: ArtifactRoom,
    ) -> Result<bool, StoreError> {
        let content = self.stow_artifact(shelf.tenant, bytes).await?;
        let (transaction, replaced) = match self.stage_artifact(shelf, artifact, &content, room).await {
            Ok(Some(staged)) => staged,
            unstaged => {
                self.unstow(&content).await;
                return unstaged.map(|_| false);
            }
        };
        // A commit that reports a failure may have happened, so the new blob is then kept.
        self.commit_and_free(transaction, replaced).await?;
        Ok(true)
    }

    /// Returns the transaction to commit, and the blobs that it leaves unused.
    async fn stage_artifact(
        &self,
        shelf: Shelf<'_>,
        artifact: &Artifact,
        content: &Content,
        room: ArtifactRoom,
    ) -> Result<Option<(Transaction<'static, Any>, Deleted)>, StoreError> {
        let mut transaction = self.database.writers.begin().await?;
        take_turn(&mut transaction, shelf.tenant).await?;
        let replaced = sqlx::query_scalar(
            "DELETE FROM artifacts WHERE tenant_id = $1 AND bot_id = $2 AND thread_id = $3 AND path = $4 \
             AND held_for = $5 RETURNING data_blob",
        )
        .bind(shelf.tenant.as_str())
        .bind(shelf.bot_id)
        .bind(shelf.thread_id)
        .bind(without_nul("the path", &artifact.path)?)
        .bind(shelf.holder())
        .fetch_all(&mut *transaction)
        .await?;
        let (count, bytes): (i64, i64) = sqlx::query_as(
            "SELECT COUNT(*), CAST(COALESCE(SUM(size_bytes), 0) AS BIGINT) FROM artifacts WHERE tenant_id = $1",
        )
        .bind(shelf.tenant.as_str())
        .fetch_one(&mut *transaction)
        .await?;
        if count >= room.count || bytes + artifact.size_bytes > room.bytes {
            return Ok(None);
        }
        let (data, data_blob) = content.columns();
        sqlx::query(
            "INSERT INTO artifacts (id, tenant_id, bot_id, thread_id, path, held_for, judged, execution_id, \
             content_type, size_bytes, sha256, update_time, data_blob, data) \
             VALUES ($1, $2, $3, $4, $5, $6, 0, $7, $8, $9, $10, $11, $12, $13)",
        )
        .bind(ids::fresh())
        .bind(shelf.tenant.as_str())
        .bind(shelf.bot_id)
        .bind(shelf.thread_id)
        .bind(artifact.path.as_str())
        .bind(shelf.holder())
        .bind(artifact.execution.as_ref().map_or("", ExecutionId::as_str))
        .bind(without_nul("the content type", &artifact.content_type)?)
        .bind(artifact.size_bytes)
        .bind(artifact.sha256.as_str())
        .bind(artifact.update_time)
        .bind(data_blob)
        .bind(data)
        .execute(&mut *transaction)
        .await?;
        Ok(Some((transaction, replaced)))
    }

    /// The artifact at this path.
    pub async fn artifact(&self, shelf: Shelf<'_>, path: &str) -> Result<Option<ArtifactVersion>, StoreError> {
        let row = sqlx::query(select_artifacts!(
            "WHERE tenant_id = $1 AND bot_id = $2 AND thread_id = $3 AND path = $4 AND held_for IN ('', $5) \
             ORDER BY held_for DESC LIMIT 1"
        ))
        .bind(shelf.tenant.as_str())
        .bind(shelf.bot_id)
        .bind(shelf.thread_id)
        .bind(without_nul("the path", path)?)
        .bind(shelf.holder())
        .fetch_optional(&self.database.readers)
        .await?;
        row.as_ref().map(ArtifactVersion::from_row).transpose()
    }

    /// A range of a version's bytes, which must start within them. `None` if it has been replaced or deleted.
    pub async fn read_artifact(
        &self,
        version: &ArtifactVersion,
        range: std::ops::Range<u64>,
    ) -> Result<Option<Bytes>, StoreError> {
        let find = || {
            let query = sqlx::query("SELECT data, data_blob FROM artifacts WHERE id = $1");
            query.bind(version.id.as_str()).fetch_optional(&self.database.readers)
        };
        let Some(row) = find().await? else { return Ok(None) };
        match self.read_range(&Content::from_row(&row, "data", "data_blob")?, range).await {
            Err(_) if find().await?.is_none() => Ok(None),
            read => read.map(Some),
        }
    }

    /// Up to `limit` artifacts, in order of path.
    pub async fn artifacts(
        &self,
        shelf: Shelf<'_>,
        filter: ArtifactFilter<'_>,
        limit: u32,
    ) -> Result<Vec<Artifact>, StoreError> {
        let rows = sqlx::query(select_artifacts!(
            "AS shown WHERE tenant_id = $1 AND bot_id = $2 AND thread_id = $3 AND path > $4 \
             AND substr(path, 1, length($5)) = $5 AND ($6 = '' OR execution_id = $6) \
             AND (held_for = $7 OR (held_for = '' AND NOT EXISTS (SELECT 1 FROM artifacts AS own \
                 WHERE own.tenant_id = $1 AND own.bot_id = $2 AND own.thread_id = $3 AND own.path = shown.path \
                 AND own.held_for = $7))) \
             ORDER BY path LIMIT $8"
        ))
        .bind(shelf.tenant.as_str())
        .bind(shelf.bot_id)
        .bind(shelf.thread_id)
        .bind(without_nul("the path", filter.after)?)
        .bind(without_nul("the prefix", filter.prefix)?)
        .bind(filter.execution.map_or("", ExecutionId::as_str))
        .bind(shelf.holder())
        .bind(i64::from(limit))
        .fetch_all(&self.database.readers)
        .await?;
        rows.iter().map(|row| Ok(ArtifactVersion::from_row(row)?.artifact)).collect()
    }

    /// False if there was no artifact at this path.
    pub async fn delete_artifact(&self, shelf: Shelf<'_>, path: &str) -> Result<bool, StoreError> {
        let deletion = sqlx::query_scalar(
            "DELETE FROM artifacts WHERE tenant_id = $1 AND bot_id = $2 AND thread_id = $3 AND path = $4 \
             AND held_for IN ('', $5) RETURNING data_blob",
        )
        .bind(shelf.tenant.as_str())
        .bind(shelf.bot_id)
        .bind(shelf.thread_id)
        .bind(without_nul("the path", path)?)
        .bind(shelf.holder());
        Ok(self.delete_artifact_rows(deletion).await? > 0)
    }

    /// Deletes up to `limit` of the artifacts that were last written before a time, and counts them.
    pub async fn expire_artifacts(&self, before_micros: i64, limit: u32) -> Result<u64, StoreError> {
        let deletion = sqlx::query_scalar(
            "DELETE FROM artifacts WHERE id IN \
             (SELECT id FROM artifacts WHERE update_time < $1 ORDER BY update_time LIMIT $2) RETURNING data_blob",
        )
        .bind(before_micros)
        .bind(i64::from(limit));
        self.delete_artifact_rows(deletion).await
    }

    async fn delete_artifact_rows(&self, deletion: Deletion<'_>) -> Result<u64, StoreError> {
        let mut transaction = self.database.writers.begin().await?;
        let deleted = deletion.fetch_all(&mut *transaction).await?;
        self.commit_and_free(transaction, deleted).await
    }

    /// Counts the rows. Their blobs are noted for the sweeper too, in case this process dies before it has freed them.
    async fn commit_and_free(
        &self,
        mut transaction: Transaction<'_, Any>,
        deleted: Deleted,
    ) -> Result<u64, StoreError> {
        let rows = deleted.len() as u64;
        let keys: Vec<String> = deleted.into_iter().flatten().collect();
        for key in &keys {
            remove_later(&mut transaction, key).await?;
        }
        transaction.commit().await?;
        for key in keys {
            self.discard_blob(&key.into()).await;
        }
        Ok(rows)
    }
}
