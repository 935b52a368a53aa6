//! The files of knowledge bases, and attachments, which are documents whose base is "".

use std::ops::Range;

use bytes::Bytes;
use sqlx::{Any, AnyConnection, Row, Transaction, any::AnyRow};

use crate::{
    Content, Store, StoreError, TenantId, artifacts::take_turn, error::without_nul, ids, retention::remove_later,
};

/// What is known of a document besides its bytes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Document {
    /// Its id.
    pub id: String,
    /// Empty for an attachment.
    pub base_id: String,
    /// Unique within a base, but not among attachments.
    pub name: String,
    /// Its length.
    pub size_bytes: i64,
    /// The digest of its bytes.
    pub sha256: String,
    /// The length of its companion, if it has one.
    pub companion_bytes: Option<i64>,
    /// Why it has none, or what to know about it.
    pub companion_note: String,
    /// When it was uploaded.
    pub create_time: i64,
    /// Its extraction fields.
    pub fields_json: String,
}

/// One of a document's two blobs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// As it was uploaded.
    Original,
    /// As Markdown.
    Companion,
}

/// What a new document must fit into.
#[derive(Clone, Copy, Debug)]
pub struct DocumentRoom {
    /// The number of all the tenant's documents.
    pub count: i64,
    /// Their lengths and their companions' together.
    pub bytes: i64,
    /// The number of documents in one base.
    pub count_in_base: i64,
    /// Whether it may take the place of the file of its name.
    pub may_replace: bool,
}

/// Why a base or a document was not stored.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Refused {
    /// The tenant or the base has no room for it.
    Full,
    /// What has this name is in its way. A file also takes its companion's name, which is its own with ".md".
    NameTaken(String),
    /// Its base is gone.
    NoBase,
}

macro_rules! select_documents {
    ($rest:literal) => {
        concat!(
            "SELECT id, base_id, name, size_bytes, sha256, companion_bytes, companion_note, create_time, fields_json \
             FROM documents WHERE tenant_id = $1 AND base_id = $2 ",
            $rest
        )
    };
}

impl Document {
    /// One with a new id.
    pub fn named(name: String) -> Self {
        Self { id: ids::fresh(), name, ..Self::default() }
    }

    fn from_row(row: &AnyRow) -> Result<Self, StoreError> {
        Ok(Self {
            id: row.try_get("id")?,
            base_id: row.try_get("base_id")?,
            name: row.try_get("name")?,
            size_bytes: row.try_get("size_bytes")?,
            sha256: row.try_get("sha256")?,
            companion_bytes: row.try_get("companion_bytes")?,
            companion_note: row.try_get("companion_note")?,
            create_time: row.try_get("create_time")?,
            fields_json: row.try_get("fields_json")?,
        })
    }
}

fn folder(tenant: &TenantId, id: &str) -> String {
    format!("tenants/{tenant}/documents/{id}/")
}

fn key(tenant: &TenantId, id: &str, part: Part) -> String {
    folder(tenant, id) + if part == Part::Original { "original" } else { "companion" }
}

/// False if there is no such base.
async fn revise(connection: &mut AnyConnection, tenant: &TenantId, base_id: &str) -> Result<bool, StoreError> {
    let update = sqlx::query("UPDATE knowledge_bases SET revision = revision + 1 WHERE tenant_id = $1 AND id = $2");
    Ok(update.bind(tenant.as_str()).bind(base_id).execute(connection).await?.rows_affected() == 1)
}

/// Writes the row, and returns the ids of those that it replaces.
async fn insert(
    connection: &mut AnyConnection,
    tenant: &TenantId,
    document: &Document,
    room: DocumentRoom,
) -> Result<Result<Vec<String>, Refused>, StoreError> {
    let (base_id, name) = (document.base_id.as_str(), without_nul("the name", &document.name)?);
    take_turn(connection, tenant).await?;
    let mut replaced = Vec::new();
    if !base_id.is_empty() {
        if !revise(connection, tenant, base_id).await? {
            return Ok(Err(Refused::NoBase));
        }
        let rivals: Vec<(String, String)> = sqlx::query_as(
            "DELETE FROM documents WHERE tenant_id = $1 AND base_id = $2 AND name IN ($3, $4, $5) RETURNING id, name",
        )
        .bind(tenant.as_str())
        .bind(base_id)
        .bind(name)
        .bind(format!("{name}.md"))
        .bind(name.strip_suffix(".md").unwrap_or(name))
        .fetch_all(&mut *connection)
        .await?;
        for (id, rival) in rivals {
            if rival != name || !room.may_replace {
                return Ok(Err(Refused::NameTaken(rival)));
            }
            replaced.push(id);
        }
    }
    let (count, bytes, count_in_base): (i64, i64, i64) = sqlx::query_as(
        "SELECT COUNT(*), CAST(COALESCE(SUM(size_bytes + COALESCE(companion_bytes, 0)), 0) AS BIGINT), \
         COUNT(*) FILTER (WHERE base_id = $2 AND base_id <> '') FROM documents WHERE tenant_id = $1",
    )
    .bind(tenant.as_str())
    .bind(base_id)
    .fetch_one(&mut *connection)
    .await?;
    let needed = document.size_bytes + document.companion_bytes.unwrap_or(0);
    if count >= room.count || count_in_base >= room.count_in_base || bytes + needed > room.bytes {
        return Ok(Err(Refused::Full));
    }
    sqlx::query(
        "INSERT INTO documents (id, tenant_id, base_id, name, size_bytes, sha256, companion_bytes, companion_note, \
         create_time, fields_json) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)",
    )
    .bind(document.id.as_str())
    .bind(tenant.as_str())
    .bind(base_id)
    .bind(name)
    .bind(document.size_bytes)
    .bind(document.sha256.as_str())
    .bind(document.companion_bytes)
    .bind(without_nul("the note", &document.companion_note)?)
    .bind(document.create_time)
    .bind(without_nul("the fields", &document.fields_json)?)
    .execute(connection)
    .await?;
    Ok(Ok(replaced))
}

impl Store {
    /// Stores a document with the bytes of its parts. Nothing changes if it is refused.
    pub async fn put_document(
        &self,
        tenant: &TenantId,
        document: &Document,
        parts: Vec<(Part, Bytes)>,
        room: DocumentRoom,
    ) -> Result<Result<(), Refused>, StoreError> {
        let stage = async {
            for (part, bytes) in parts {
                self.put_blob_at(key(tenant, &document.id, part), bytes).await?;
            }
            let mut transaction = self.database.writers.begin().await?;
            Ok(insert(&mut transaction, tenant, document, room).await?.map(|replaced| (transaction, replaced)))
        };
        match stage.await {
            // A commit that reports a failure may have happened, so the new blobs are then kept.
            Ok(Ok((transaction, replaced))) => self.commit_without(transaction, tenant, &replaced).await.map(Ok),
            unstaged => {
                self.free(tenant, &document.id).await;
                unstaged.map(|refused| refused.map(drop))
            }
        }
    }

    /// The file of this name in a base.
    pub async fn knowledge_file(
        &self,
        tenant: &TenantId,
        base_id: &str,
        name: &str,
    ) -> Result<Option<Document>, StoreError> {
        self.find_document(select_documents!("AND name = $3"), tenant, base_id, name).await
    }

    /// The attachment with this id.
    pub async fn attachment(&self, tenant: &TenantId, id: &str) -> Result<Option<Document>, StoreError> {
        self.find_document(select_documents!("AND id = $3"), tenant, "", id).await
    }

    async fn find_document(
        &self,
        sql: &'static str,
        tenant: &TenantId,
        base_id: &str,
        wanted: &str,
    ) -> Result<Option<Document>, StoreError> {
        let query = sqlx::query(sql).bind(tenant.as_str()).bind(base_id).bind(without_nul("the name", wanted)?);
        query.fetch_optional(&self.database.readers).await?.as_ref().map(Document::from_row).transpose()
    }

    /// Up to `limit` of a base's documents, in order of name and id, starting past these.
    pub async fn documents(
        &self,
        tenant: &TenantId,
        base_id: &str,
        (name, id): (&str, &str),
        limit: u32,
    ) -> Result<Vec<Document>, StoreError> {
        let query = sqlx::query(select_documents!("AND (name, id) > ($3, $4) ORDER BY name, id LIMIT $5"))
            .bind(tenant.as_str())
            .bind(base_id)
            .bind(without_nul("the name", name)?)
            .bind(without_nul("the id", id)?)
            .bind(i64::from(limit));
        query.fetch_all(&self.database.readers).await?.iter().map(Document::from_row).collect()
    }

    /// A range of a part, which must be empty or start within it. `None` if the document has been deleted.
    pub async fn read_document(
        &self,
        tenant: &TenantId,
        document: &Document,
        part: Part,
        range: Range<u64>,
    ) -> Result<Option<Bytes>, StoreError> {
        let find = || self.find_document(select_documents!("AND id = $3"), tenant, &document.base_id, &document.id);
        match self.read_range(&Content::Blob(key(tenant, &document.id, part).into()), range).await {
            Err(_) if find().await?.is_none() => Ok(None),
            read => read.map(Some),
        }
    }

    /// Deletes a document, if it is still there.
    pub async fn delete_document(&self, tenant: &TenantId, document: &Document) -> Result<(), StoreError> {
        let mut transaction = self.database.writers.begin().await?;
        take_turn(&mut transaction, tenant).await?;
        revise(&mut transaction, tenant, &document.base_id).await?;
        let delete = sqlx::query_scalar("DELETE FROM documents WHERE tenant_id = $1 AND id = $2 RETURNING id");
        let deleted = delete.bind(tenant.as_str()).bind(document.id.as_str()).fetch_all(&mut *transaction).await?;
        self.commit_without(transaction, tenant, &deleted).await
    }

    /// The blobs of the deleted are noted for the sweeper too, in case this process dies before it has freed them.
    pub(super) async fn commit_without(
        &self,
        mut transaction: Transaction<'_, Any>,
        tenant: &TenantId,
        deleted: &[String],
    ) -> Result<(), StoreError> {
        for id in deleted {
            remove_later(&mut transaction, &folder(tenant, id)).await?;
        }
        transaction.commit().await?;
        for id in deleted {
            self.free(tenant, id).await;
        }
        Ok(())
    }

    async fn free(&self, tenant: &TenantId, id: &str) {
        if let Err(error) = self.remove_blobs_at(&folder(tenant, id)).await {
            tracing::warn!(document = id, %error, "cannot remove an unused blob");
        }
    }
}
