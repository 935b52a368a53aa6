//! Tenants and their policies. Each write is on disk when it returns.

use sqlx::{AnyConnection, Connection, Row, any::AnyRow};

use crate::{Action, Attribution, Store, StoreError, TenantId, error::without_nul};

macro_rules! select_tenants {
    ($rest:literal) => {
        concat!("SELECT id, name, create_time, granted_policy, own_policy, revision FROM tenants ", $rest)
    };
}

/// An owner of executions and tokens.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tenant {
    /// Its name in records.
    pub id: TenantId,
    /// Its name for people, which no other has.
    pub name: String,
    /// When it was created.
    pub create_time: i64,
    /// The gateway's encoding of what the operator has set.
    pub granted_policy: Vec<u8>,
    /// The gateway's encoding of what the tenant has set.
    pub own_policy: Vec<u8>,
    /// How often either has been changed.
    pub revision: i64,
}

/// One of a tenant's two policies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PolicyLayer {
    /// The operator's.
    Granted,
    /// The tenant's.
    Own,
}

impl Tenant {
    /// One with a fresh id, and nothing set in its policies.
    pub fn new(name: &str, create_time: i64) -> Self {
        let (id, name) = (TenantId::generate(), name.to_owned());
        Self { id, name, create_time, granted_policy: Vec::new(), own_policy: Vec::new(), revision: 0 }
    }

    /// False if the name is taken.
    pub(crate) async fn insert(&self, connection: &mut AnyConnection, by: &Attribution) -> Result<bool, StoreError> {
        let inserted = sqlx::query(
            "INSERT INTO tenants (id, name, create_time, granted_policy, own_policy, revision) \
             VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING",
        )
        .bind(self.id.as_str())
        .bind(without_nul("the tenant's name", &self.name)?)
        .bind(self.create_time)
        .bind(self.granted_policy.as_slice())
        .bind(self.own_policy.as_slice())
        .bind(self.revision)
        .execute(&mut *connection)
        .await?;
        if inserted.rows_affected() == 0 {
            return Ok(false);
        }
        by.log(connection, &self.id, Action::CreateTenant, self.id.as_str()).await?;
        Ok(true)
    }

    fn from_row(row: &AnyRow) -> Result<Self, StoreError> {
        let policy = |column| row.try_get::<Option<Vec<u8>>, _>(column).map(Option::unwrap_or_default);
        Ok(Self {
            id: TenantId(row.try_get("id")?),
            name: row.try_get("name")?,
            create_time: row.try_get("create_time")?,
            granted_policy: policy("granted_policy")?,
            own_policy: policy("own_policy")?,
            revision: row.try_get("revision")?,
        })
    }
}

impl Store {
    /// False, and nothing changes, if the name is taken.
    pub async fn create_tenant(&self, tenant: &Tenant, by: &Attribution) -> Result<bool, StoreError> {
        let mut connection = self.database.flushing_writer().await?;
        let mut transaction = connection.begin().await?;
        let created = tenant.insert(&mut transaction, by).await?;
        transaction.commit().await?;
        Ok(created)
    }

    /// The tenant that a token or a record names. Tenants are never removed.
    pub async fn tenant(&self, id: &TenantId) -> Result<Tenant, StoreError> {
        let query = sqlx::query(select_tenants!("WHERE id = $1")).bind(id.as_str());
        Tenant::from_row(&query.fetch_one(&self.database.readers).await?)
    }

    /// The tenant with this name.
    pub async fn tenant_named(&self, name: &str) -> Result<Option<Tenant>, StoreError> {
        let query = sqlx::query(select_tenants!("WHERE name = $1")).bind(without_nul("the tenant's name", name)?);
        query.fetch_optional(&self.database.readers).await?.as_ref().map(Tenant::from_row).transpose()
    }

    /// Up to `limit` tenants in the order of their names, starting past `after`.
    pub async fn tenants(&self, after: Option<&str>, limit: u32) -> Result<Vec<Tenant>, StoreError> {
        let query = sqlx::query(select_tenants!("WHERE name > $1 ORDER BY name LIMIT $2"))
            .bind(without_nul("the tenant's name", after.unwrap_or_default())?)
            .bind(i64::from(limit));
        query.fetch_all(&self.database.readers).await?.iter().map(Tenant::from_row).collect()
    }

    /// Replaces one policy. It is false, and nothing changes, if either has been changed since `tenant` was read.
    pub async fn set_policy(
        &self,
        tenant: &Tenant,
        layer: PolicyLayer,
        policy: &[u8],
        by: &Attribution,
    ) -> Result<bool, StoreError> {
        let (action, statement) = match layer {
            PolicyLayer::Granted => (
                Action::UpdateGrantedPolicy,
                "UPDATE tenants SET granted_policy = $1, revision = revision + 1 WHERE id = $2 AND revision = $3",
            ),
            PolicyLayer::Own => (
                Action::UpdateOwnPolicy,
                "UPDATE tenants SET own_policy = $1, revision = revision + 1 WHERE id = $2 AND revision = $3",
            ),
        };
        let mut connection = self.database.flushing_writer().await?;
        let mut transaction = connection.begin().await?;
        let update = sqlx::query(statement).bind(policy).bind(tenant.id.as_str()).bind(tenant.revision);
        let changed = update.execute(&mut *transaction).await?.rows_affected() == 1;
        if changed {
            by.log(&mut transaction, &tenant.id, action, tenant.id.as_str()).await?;
        }
        transaction.commit().await?;
        Ok(changed)
    }
}
