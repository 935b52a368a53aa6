//! Tenants, and the tokens that act for them. A token's secret is never stored.

use sha2::{Digest, Sha256};
use sqlx::{Connection, Row};

use crate::{Store, StoreError, TenantId, TokenId, error::without_nul};

/// The SHA-256 of a token's secret. Secrets are long and random, so a slow hash would add nothing.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct TokenHash([u8; 32]);

impl TokenHash {
    /// Hashes a secret.
    pub fn of(secret: &[u8]) -> Self {
        Self(Sha256::digest(secret).into())
    }
}

/// A token that may be used.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Token {
    /// Its name in records.
    pub id: TokenId,
    /// Whom it acts for.
    pub tenant: TenantId,
    /// When it stops working, if it does.
    pub expire_time: Option<i64>,
}

impl Store {
    /// Makes sure that a tenant of this name exists, and that the token is known, with every scope if it is new. A
    /// revoked token stays revoked. The write is on disk when this returns.
    pub async fn ensure_operator_token(&self, tenant_name: &str, hash: TokenHash, now: i64) -> Result<(), StoreError> {
        let tenant_name = without_nul("the tenant's name", tenant_name)?;
        let mut connection = self.database.flushing_writer().await?;
        let mut transaction = connection.begin().await?;
        sqlx::query("INSERT INTO tenants (id, name, create_time) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING")
            .bind(TenantId::generate().as_str())
            .bind(tenant_name)
            .bind(now)
            .execute(&mut *transaction)
            .await?;
        sqlx::query(
            "INSERT INTO tokens (id, tenant_id, name, secret_sha256, scopes, create_time) \
             SELECT $1, id, 'admin', $2, 'run admin operator', $3 FROM tenants WHERE name = $4 \
             ON CONFLICT DO NOTHING",
        )
        .bind(TokenId::generate().as_str())
        .bind(hex::encode(hash.0))
        .bind(now)
        .bind(tenant_name)
        .execute(&mut *transaction)
        .await?;
        Ok(transaction.commit().await?)
    }

    /// The token with this hash, unless it is unknown, revoked or expired.
    pub async fn live_token(&self, hash: TokenHash, now: i64) -> Result<Option<Token>, StoreError> {
        let row = sqlx::query(
            "SELECT id, tenant_id, expire_time FROM tokens \
             WHERE secret_sha256 = $1 AND revoke_time IS NULL AND (expire_time IS NULL OR expire_time > $2)",
        )
        .bind(hex::encode(hash.0))
        .bind(now)
        .fetch_optional(&self.database.readers)
        .await?;
        let Some(row) = row else { return Ok(None) };
        Ok(Some(Token {
            id: TokenId(row.try_get("id")?),
            tenant: TenantId(row.try_get("tenant_id")?),
            expire_time: row.try_get("expire_time")?,
        }))
    }
}
