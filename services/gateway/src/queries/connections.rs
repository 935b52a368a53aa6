//! A tenant's saved connections, in the vault.

use coilpen_proto::{
    time,
    v1::{self, connection::Database},
};
use coilpen_store::{Entry, EntryKind, Labels, Store, StoreError, TenantId};
use tonic::Code;

use super::{definition, postgres::Postgres, statement::Statement};
use crate::{
    Config,
    auth::{Caller, Principal},
    error::CallError,
    stored,
    vault::Vault,
};

const KIND: EntryKind = EntryKind::Connection;

pub(crate) struct Connections {
    vault: Vault,
    postgres: Postgres,
}

/// A connection as callers see it.
pub(super) fn read(entry: &Entry) -> Result<v1::Connection, StoreError> {
    Ok(v1::Connection {
        has_password: !entry.encrypted.is_empty(),
        create_time: Some(time::from_micros(entry.create_time)),
        update_time: Some(time::from_micros(entry.update_time)),
        ..stored::decode(entry.definition.clone())?
    })
}

impl Connections {
    pub(crate) fn new(config: &Config, store: &Store) -> Self {
        Self { vault: Vault::new(config, store.clone()), postgres: Postgres::new(config, store) }
    }

    pub(crate) async fn put(
        &self,
        caller: &Caller,
        request: v1::PutConnectionRequest,
    ) -> Result<v1::Connection, CallError> {
        let connection = definition::check(request.connection, &request.password)?;
        let password = Some(request.password.as_str()).filter(|password| !password.is_empty());
        Ok(read(&self.vault.put(caller, KIND, &connection.id, &connection, password).await?)?)
    }

    pub(crate) async fn get(&self, tenant: &TenantId, id: &str) -> Result<v1::Connection, CallError> {
        Ok(read(&self.vault.get(tenant, KIND, id).await?)?)
    }

    pub(crate) async fn list(
        &self,
        tenant: &TenantId,
        request: &v1::ListConnectionsRequest,
    ) -> Result<v1::ListConnectionsResponse, CallError> {
        let (entries, next_page_token) = self.vault.list(tenant, KIND, request.page_size, &request.page_token).await?;
        let connections = entries.iter().map(read).collect::<Result<_, _>>()?;
        Ok(v1::ListConnectionsResponse { connections, next_page_token })
    }

    pub(crate) async fn delete(&self, caller: &Caller, id: &str) -> Result<(), CallError> {
        self.vault.delete(caller, KIND, id).await
    }

    /// How the connection's server describes itself.
    pub(crate) async fn test(&self, caller: &Caller, id: &str) -> Result<String, CallError> {
        let entry = self.vault.get(caller.tenant(), KIND, id).await?;
        let connection = read(&entry)?;
        let statement = Statement::plain("SELECT pg_catalog.version()", &connection);
        let Some(Database::Postgres(database)) = connection.database else {
            let message = format!("{id} has no server to try; query it from a run whose workspace has its file");
            return Err(CallError::new(Code::FailedPrecondition, "CONNECTION_HAS_NO_SERVER", message));
        };
        let password = self.vault.reveal(caller.tenant(), KIND, &entry).await?;
        let table =
            self.postgres.query(Principal::of(caller, Labels::default()), database, password, statement).await?;
        Ok(table.first_value().unwrap_or_default())
    }
}
