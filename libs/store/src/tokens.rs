//! The tokens that act for tenants. A secret is never stored, and each write is on disk when it returns.

use sha2::{Digest, Sha256};
use sqlx::{AnyConnection, Connection, Row, any::AnyRow};

use crate::{Action, Attribution, Store, StoreError, Tenant, TenantId, TokenId, error::without_nul, record::named};

macro_rules! select_tokens {
    ($rest:literal) => {
        concat!("SELECT id, tenant_id, name, scopes, create_time, expire_time, revoke_time FROM tokens ", $rest)
    };
}

/// The SHA-256 of a token's secret. Secrets are long and random, so a slow hash would add nothing.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct TokenHash([u8; 32]);

impl TokenHash {
    /// Hashes a secret.
    pub fn of(secret: &[u8]) -> Self {
        Self(Sha256::digest(secret).into())
    }
}

named! {
    /// What a token may do.
    Scope {
        /// Run code.
        Run = "run",
        /// Keep blueprints, and start and steer missions.
        Missions = "missions",
        /// Administer its own tenant.
        Admin = "admin",
        /// Administer every tenant.
        Operator = "operator",
    }
}

/// A token, without its secret.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Token {
    /// Its name in records.
    pub id: TokenId,
    /// Whom it acts for.
    pub tenant: TenantId,
    /// Its label for people.
    pub name: String,
    /// What it may do.
    pub scopes: Vec<Scope>,
    /// When it was created.
    pub create_time: i64,
    /// When it stops working, if it does.
    pub expire_time: Option<i64>,
    /// When it was revoked, if it was.
    pub revoke_time: Option<i64>,
}

/// Which of a tenant's tokens to list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenFilter {
    /// Every one.
    All,
    /// Those without the operator's scope.
    NotOperators,
}

impl Token {
    /// Whether its time is up.
    pub fn has_expired(&self, now: i64) -> bool {
        self.expire_time.is_some_and(|end| end <= now)
    }

    /// A secret that is already known keeps the token that it has.
    async fn insert(
        &self,
        connection: &mut AnyConnection,
        hash: TokenHash,
        by: &Attribution,
    ) -> Result<(), StoreError> {
        let inserted = sqlx::query(
            "INSERT INTO tokens (id, tenant_id, name, secret_sha256, scopes, create_time, expire_time, revoke_time) \
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8) ON CONFLICT (secret_sha256) DO NOTHING",
        )
        .bind(self.id.as_str())
        .bind(self.tenant.as_str())
        .bind(without_nul("the token's name", &self.name)?)
        .bind(hex::encode(hash.0))
        .bind(self.scopes.iter().map(|scope| scope.name()).collect::<Vec<_>>().join(" "))
        .bind(self.create_time)
        .bind(self.expire_time)
        .bind(self.revoke_time)
        .execute(&mut *connection)
        .await?;
        if inserted.rows_affected() == 1 {
            by.log(connection, &self.tenant, Action::CreateToken, self.id.as_str()).await?;
        }
        Ok(())
    }

    fn from_row(row: &AnyRow) -> Result<Self, StoreError> {
        let scopes: &str = row.try_get("scopes")?;
        Ok(Self {
            id: TokenId(row.try_get("id")?),
            tenant: TenantId(row.try_get("tenant_id")?),
            name: row.try_get("name")?,
            // A scope from a later release allows nothing here.
            scopes: scopes.split(' ').filter_map(|name| Scope::from_name(name).ok()).collect(),
            create_time: row.try_get("create_time")?,
            expire_time: row.try_get("expire_time")?,
            revoke_time: row.try_get("revoke_time")?,
        })
    }
}

impl Store {
    /// Makes sure that a tenant of this name exists, and that the token is known, as an operator's if it is new. A
    /// revoked token stays revoked.
    pub async fn ensure_operator_token(&self, tenant_name: &str, hash: TokenHash, now: i64) -> Result<(), StoreError> {
        let by = |detail: &str| Attribution { by: None, time: now, detail: detail.to_owned() };
        let mut connection = self.database.flushing_writer().await?;
        let mut transaction = connection.begin().await?;
        Tenant::new(tenant_name, now).insert(&mut transaction, &by("{}")).await?;
        let tenant = sqlx::query_scalar("SELECT id FROM tenants WHERE name = $1").bind(tenant_name);
        let token = Token {
            id: TokenId::generate(),
            tenant: TenantId(tenant.fetch_one(&mut *transaction).await?),
            name: "admin".to_owned(),
            scopes: vec![Scope::Operator],
            create_time: now,
            expire_time: None,
            revoke_time: None,
        };
        token.insert(&mut transaction, hash, &by(r#"{"name":"admin","scopes":["SCOPE_OPERATOR"]}"#)).await?;
        Ok(transaction.commit().await?)
    }

    /// Adds a token, whose secret must be new.
    pub async fn create_token(&self, token: &Token, hash: TokenHash, by: &Attribution) -> Result<(), StoreError> {
        let mut connection = self.database.flushing_writer().await?;
        let mut transaction = connection.begin().await?;
        token.insert(&mut transaction, hash, by).await?;
        Ok(transaction.commit().await?)
    }

    /// Revokes a token. One that is already revoked keeps its first time, and nothing is logged.
    pub async fn revoke_token(&self, token: &Token, by: &Attribution) -> Result<(), StoreError> {
        let mut connection = self.database.flushing_writer().await?;
        let mut transaction = connection.begin().await?;
        let update = sqlx::query("UPDATE tokens SET revoke_time = $1 WHERE id = $2 AND revoke_time IS NULL");
        if update.bind(by.time).bind(token.id.as_str()).execute(&mut *transaction).await?.rows_affected() == 1 {
            by.log(&mut transaction, &token.tenant, Action::RevokeToken, token.id.as_str()).await?;
        }
        Ok(transaction.commit().await?)
    }

    /// The token with this hash, unless it is unknown, revoked or expired.
    pub async fn live_token(&self, hash: TokenHash, now: i64) -> Result<Option<Token>, StoreError> {
        let query = sqlx::query(select_tokens!("WHERE secret_sha256 = $1 AND revoke_time IS NULL"));
        let row = query.bind(hex::encode(hash.0)).fetch_optional(&self.database.readers).await?;
        Ok(row.as_ref().map(Token::from_row).transpose()?.filter(|token| !token.has_expired(now)))
    }

    /// A token of any tenant, in any state.
    pub async fn token(&self, id: &TokenId) -> Result<Option<Token>, StoreError> {
        let query = sqlx::query(select_tokens!("WHERE id = $1")).bind(id.as_str());
        query.fetch_optional(&self.database.readers).await?.as_ref().map(Token::from_row).transpose()
    }

    /// Up to `limit` of a tenant's tokens, in any state, newest first, starting past `after`.
    pub async fn tokens(
        &self,
        tenant: &TenantId,
        filter: TokenFilter,
        after: Option<&TokenId>,
        limit: u32,
    ) -> Result<Vec<Token>, StoreError> {
        let statement = match filter {
            TokenFilter::All => select_tokens!("WHERE tenant_id = $1 AND id < $2 ORDER BY id DESC LIMIT $3"),
            TokenFilter::NotOperators => select_tokens!(
                "WHERE tenant_id = $1 AND id < $2 AND (' ' || scopes || ' ') NOT LIKE '% operator %' \
                 ORDER BY id DESC LIMIT $3"
            ),
        };
        let after = after.map_or_else(|| uuid::Uuid::max().to_string(), ToString::to_string);
        let query = sqlx::query(statement).bind(tenant.as_str()).bind(after).bind(i64::from(limit));
        query.fetch_all(&self.database.readers).await?.iter().map(Token::from_row).collect()
    }
}
