//! Where each tenant's packages come from. Each write is on disk when it returns.

use sqlx::Connection;

use crate::{Action, Attribution, PolicyLayer, Store, StoreError, TenantId};

/// A tenant's package settings. They are empty, at revision 0, until first set.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PackageSettings {
    /// As the gateway encoded them.
    pub encoded: Vec<u8>,
    /// How often they have been changed.
    pub revision: i64,
}

impl Store {
    /// A tenant's package settings.
    pub async fn package_settings(&self, tenant: &TenantId) -> Result<PackageSettings, StoreError> {
        let query = sqlx::query_as("SELECT settings, revision FROM package_settings WHERE tenant_id = $1");
        let row = query.bind(tenant.as_str()).fetch_optional(&self.database.readers).await?;
        Ok(row.map(|(encoded, revision)| PackageSettings { encoded, revision }).unwrap_or_default())
    }

    /// Stores a changed copy of what was read. It is false, and nothing changes, if another change came in between.
    pub async fn set_package_settings(
        &self,
        tenant: &TenantId,
        settings: &PackageSettings,
        changed: PolicyLayer,
        by: &Attribution,
    ) -> Result<bool, StoreError> {
        let action = match changed {
            PolicyLayer::Granted => Action::UpdateGrantedPackageSettings,
            PolicyLayer::Own => Action::UpdateOwnPackageSettings,
        };
        self.replace_package_settings(tenant, settings, action, by).await
    }

    /// The same for a copy that differs only in how its password is encrypted.
    pub async fn reencrypt_package_settings(
        &self,
        tenant: &TenantId,
        settings: &PackageSettings,
        by: &Attribution,
    ) -> Result<bool, StoreError> {
        self.replace_package_settings(tenant, settings, Action::ReencryptSecrets, by).await
    }

    async fn replace_package_settings(
        &self,
        tenant: &TenantId,
        settings: &PackageSettings,
        action: Action,
        by: &Attribution,
    ) -> Result<bool, StoreError> {
        let mut connection = self.database.flushing_writer().await?;
        let mut transaction = connection.begin().await?;
        let upsert = sqlx::query(
            "INSERT INTO package_settings (tenant_id, settings, revision) VALUES ($1, $2, $3 + 1) \
             ON CONFLICT (tenant_id) DO UPDATE SET settings = $2, revision = $3 + 1 \
             WHERE package_settings.revision = $3",
        );
        let upsert = upsert.bind(tenant.as_str()).bind(settings.encoded.as_slice()).bind(settings.revision);
        let is_set = upsert.execute(&mut *transaction).await?.rows_affected() == 1;
        if is_set {
            by.log(&mut transaction, tenant, action, tenant.as_str()).await?;
        }
        transaction.commit().await?;
        Ok(is_set)
    }
}
