//! What has been put into each session's home. Nothing is noted for a session that has gone.

use crate::{SessionId, Store, StoreError};

/// A document, or its companion, that a session has been given.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Import {
    /// The document.
    pub document_id: String,
    /// Where it was put, from the home.
    pub path: String,
    /// The digest of what was put there.
    pub sha256: String,
    /// When.
    pub import_time: i64,
}

/// A session's list of the files in one base.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Index {
    /// The name of the folder that it is in.
    pub folder: String,
    /// The base.
    pub base_id: String,
    /// The base's revision, or 0 if it has been deleted.
    pub revision: i64,
}

impl Store {
    /// All that a session has been given, oldest first.
    pub async fn imports(&self, session: &SessionId) -> Result<Vec<Import>, StoreError> {
        let query = sqlx::query_as(
            "SELECT document_id, path, sha256, import_time FROM session_imports WHERE session_id = $1 \
             ORDER BY import_time, path",
        );
        let rows = query.bind(session.as_str()).fetch_all(&self.database.readers).await?;
        let import = |(document_id, path, sha256, import_time)| Import { document_id, path, sha256, import_time };
        Ok(rows.into_iter().map(import).collect())
    }

    /// Notes an import, unless it has been noted.
    pub async fn note_import(&self, session: &SessionId, import: &Import) -> Result<(), StoreError> {
        sqlx::query(
            "INSERT INTO session_imports (session_id, document_id, path, sha256, import_time) \
             SELECT id, $2, $3, $4, $5 FROM sessions WHERE id = $1 ON CONFLICT DO NOTHING",
        )
        .bind(session.as_str())
        .bind(import.document_id.as_str())
        .bind(import.path.as_str())
        .bind(import.sha256.as_str())
        .bind(import.import_time)
        .execute(&self.database.writers)
        .await?;
        Ok(())
    }

    /// Those of a session's indexes whose bases have changed since they were noted, as they should now be.
    pub async fn stale_indexes(&self, session: &SessionId) -> Result<Vec<Index>, StoreError> {
        let query = sqlx::query_as(
            "SELECT shown.folder, shown.base_id, COALESCE(base.revision, 0) FROM session_indexes AS shown \
             LEFT JOIN knowledge_bases AS base ON base.id = shown.base_id \
             WHERE shown.session_id = $1 AND shown.revision <> COALESCE(base.revision, 0)",
        );
        let rows = query.bind(session.as_str()).fetch_all(&self.database.readers).await?;
        Ok(rows.into_iter().map(|(folder, base_id, revision)| Index { folder, base_id, revision }).collect())
    }

    /// Notes what one of a session's indexes shows.
    pub async fn note_index(&self, session: &SessionId, index: &Index) -> Result<(), StoreError> {
        sqlx::query(
            "INSERT INTO session_indexes (session_id, folder, base_id, revision) \
             SELECT id, $2, $3, $4 FROM sessions WHERE id = $1 \
             ON CONFLICT (session_id, folder) DO UPDATE SET revision = $4",
        )
        .bind(session.as_str())
        .bind(index.folder.as_str())
        .bind(index.base_id.as_str())
        .bind(index.revision)
        .execute(&self.database.writers)
        .await?;
        Ok(())
    }
}
