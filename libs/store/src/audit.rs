//! The log of administrative changes.

use sqlx::{AnyConnection, Row, any::AnyRow};

use crate::{Store, StoreError, TenantId, TokenId, error::without_nul, ids, record::named};

named! {
    /// The sorts of administrative change.
    Action {
        /// A tenant was created.
        CreateTenant = "create_tenant",
        /// The operator's grant to a tenant was changed.
        UpdateGrantedPolicy = "update_granted_policy",
        /// A tenant's own limits were changed.
        UpdateOwnPolicy = "update_own_policy",
        /// A token was created.
        CreateToken = "create_token",
        /// A token was revoked.
        RevokeToken = "revoke_token",
        /// An environment was created.
        CreateEnvironment = "create_environment",
        /// An environment was changed, or moved to a build that was made again for another interpreter.
        UpdateEnvironment = "update_environment",
        /// An environment was deleted.
        DeleteEnvironment = "delete_environment",
        /// The package settings that the operator grants a tenant were changed.
        UpdateGrantedPackageSettings = "update_granted_package_settings",
        /// A tenant's own lists of packages were changed.
        UpdateOwnPackageSettings = "update_own_package_settings",
        /// A secret, a tool or a connection was saved.
        PutVaultEntry = "put_vault_entry",
        /// One was deleted.
        DeleteVaultEntry = "delete_vault_entry",
        /// A tenant's secrets were encrypted again, with the newest key.
        ReencryptSecrets = "reencrypt_secrets",
        /// A key was added to the file of signing keys.
        RotateSigningKey = "rotate_signing_key",
        /// A repository was created or imported.
        CreateRepository = "create_repository",
        /// A repository was deleted.
        DeleteRepository = "delete_repository",
        /// A mission was started.
        StartMission = "start_mission",
        /// A mission left a phase.
        ExitPhase = "exit_phase",
        /// A mission entered a phase out of turn.
        EnterPhase = "enter_phase",
        /// A mission was ended before its last phase was.
        EndMission = "end_mission",
    }
}

/// Who makes a change, and when. No administrative write can be made without one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Attribution {
    /// `None` for what a gateway does unasked, such as registering the operator's token file.
    pub by: Option<TokenId>,
    /// When it is made.
    pub time: i64,
    /// What the subject becomes, as JSON.
    pub detail: String,
}

/// One change that was made.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    /// What was done.
    pub action: Action,
    /// The id of the tenant, token or environment that it was done to.
    pub subject_id: String,
    /// Who did it.
    pub attribution: Attribution,
}

impl Attribution {
    pub(crate) async fn log(
        &self,
        connection: &mut AnyConnection,
        tenant: &TenantId,
        action: Action,
        subject_id: &str,
    ) -> Result<(), StoreError> {
        sqlx::query(
            "INSERT INTO admin_changes (id, tenant_id, by_token_id, action, subject_id, detail, create_time) \
             VALUES ($1, $2, $3, $4, $5, $6, $7)",
        )
        .bind(ids::fresh())
        .bind(tenant.as_str())
        .bind(self.by.as_ref().map(TokenId::as_str))
        .bind(action.name())
        .bind(subject_id)
        .bind(without_nul("the detail of a change", &self.detail)?)
        .bind(self.time)
        .execute(connection)
        .await?;
        Ok(())
    }
}

impl Change {
    fn from_row(row: &AnyRow) -> Result<Self, StoreError> {
        let by: Option<String> = row.try_get("by_token_id")?;
        Ok(Self {
            action: Action::from_name(row.try_get("action")?)?,
            subject_id: row.try_get("subject_id")?,
            attribution: Attribution {
                by: by.map(TokenId),
                time: row.try_get("create_time")?,
                detail: row.try_get("detail")?,
            },
        })
    }
}

impl Store {
    /// Logs a change that was made outside the store.
    pub async fn log_change(&self, tenant: &TenantId, change: &Change) -> Result<(), StoreError> {
        let mut connection = self.database.flushing_writer().await?;
        change.attribution.log(&mut connection, tenant, change.action, &change.subject_id).await
    }

    /// The changes to a tenant and what it owns, oldest first.
    pub async fn changes(&self, tenant: &TenantId) -> Result<Vec<Change>, StoreError> {
        let query = sqlx::query(
            "SELECT by_token_id, action, subject_id, detail, create_time FROM admin_changes \
             WHERE tenant_id = $1 ORDER BY create_time, id",
        );
        query.bind(tenant.as_str()).fetch_all(&self.database.readers).await?.iter().map(Change::from_row).collect()
    }
}
