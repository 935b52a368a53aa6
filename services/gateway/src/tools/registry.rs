//! Registering tools, and reading them back.

use coilpen_egress::Purpose;
use coilpen_proto::{time, v1};
use coilpen_store::{Entry, EntryKind, Labels, Store, TenantId};

use super::definition::{self, Headers};
use crate::{
    Config,
    auth::{Caller, Principal},
    egress::Egress,
    error::CallError,
    stored,
    vault::Vault,
};

/// So many of the largest tools fit in a response.
const LARGEST_PAGE: i32 = 100;

pub(crate) struct Registry {
    vault: Vault,
    egress: Egress,
}

pub(super) fn shown(entry: &Entry) -> Result<v1::Tool, CallError> {
    Ok(v1::Tool {
        create_time: Some(time::from_micros(entry.create_time)),
        update_time: Some(time::from_micros(entry.update_time)),
        ..stored::decode(entry.definition.clone())?
    })
}

pub(super) async fn page(
    vault: &Vault,
    tenant: &TenantId,
    size: i32,
    token: &str,
) -> Result<v1::ListToolsResponse, CallError> {
    let (entries, next_page_token) = vault.list(tenant, EntryKind::Tool, size.min(LARGEST_PAGE), token).await?;
    Ok(v1::ListToolsResponse { tools: entries.iter().map(shown).collect::<Result<_, _>>()?, next_page_token })
}

impl Registry {
    pub(crate) fn new(config: &Config, store: &Store) -> Self {
        Self { vault: Vault::new(config, store.clone()), egress: Egress::new(config, store.clone()) }
    }

    pub(crate) async fn put(&self, caller: &Caller, request: v1::PutToolRequest) -> Result<v1::Tool, CallError> {
        let headers = Headers::parse(request.headers)?;
        let (tool, url) = definition::check(request.tool.unwrap_or_default(), &headers)?;
        // Each call is checked too. This tells the one who can mend the URL or the rules.
        let (host, port) = (url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or_default());
        self.egress.check(&Principal::of(caller, Labels::default()), Purpose::Tool, host, port).await?;
        shown(&self.vault.put(caller, EntryKind::Tool, &tool.name, &tool, headers.secret().as_deref()).await?)
    }

    pub(crate) async fn get(&self, caller: &Caller, name: &str) -> Result<v1::Tool, CallError> {
        shown(&self.vault.get(caller.tenant(), EntryKind::Tool, name).await?)
    }

    pub(crate) async fn list(
        &self,
        caller: &Caller,
        request: v1::ListToolsRequest,
    ) -> Result<v1::ListToolsResponse, CallError> {
        page(&self.vault, caller.tenant(), request.page_size, &request.page_token).await
    }

    pub(crate) async fn delete(&self, caller: &Caller, name: &str) -> Result<(), CallError> {
        self.vault.delete(caller, EntryKind::Tool, name).await
    }
}
