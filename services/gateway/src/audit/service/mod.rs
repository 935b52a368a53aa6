//! What callers can do with the log. A call has passed the check of its scope before it comes here.

mod export;
mod list;
mod verify;

use coilpen_proto::v1;
use coilpen_store::{Action, Change, Scope, Store, TenantId};
use tokio::time::Instant;

use super::{Head, PATIENCE, Sealer};
use crate::{
    Config,
    auth::Caller,
    error::CallError,
    paging::Pager,
    tenancy::{attribution, find_tenant},
};

pub(crate) struct AuditLog {
    store: Store,
    sealer: Sealer,
}

impl AuditLog {
    pub(crate) fn new(config: &Config, store: &Store) -> Self {
        Self { store: store.clone(), sealer: Sealer::new(config, store) }
    }

    pub(crate) async fn seal(
        &self,
        caller: &Caller,
        request: v1::SealAuditLogRequest,
    ) -> Result<v1::SealAuditLogResponse, CallError> {
        let tenant = find_tenant(&self.store, caller, &request.tenant).await?;
        if request.new_key {
            only_operator(caller)?;
            let subject_id = self.sealer.signer.rotate().await?.current().id();
            let change = Change { action: Action::RotateSigningKey, subject_id, attribution: attribution(caller, &()) };
            self.store.log_change(caller.tenant(), &change).await?;
        }
        let complete = self.freshen(Some(&tenant.id)).await?;
        let head = self.store.audit_tail(&tenant.id).await?.head.map(|head| Head::of(&head).to_string());
        Ok(v1::SealAuditLogResponse { head: head.unwrap_or_default(), complete })
    }

    pub(crate) async fn keys(
        &self,
        request: v1::ListSigningKeysRequest,
    ) -> Result<v1::ListSigningKeysResponse, CallError> {
        let pager = Pager::new(request.page_size, &[b"signing keys"])?;
        let all = self.sealer.signer.keys().await?.public();
        let past = |id: &str| all.iter().rposition(|key| key.id() == id).map(|place| place + 1);
        let start = pager.place(&request.page_token, past)?.unwrap_or(0);
        let shown = all.iter().enumerate().skip(start).take(pager.limit() as usize);
        let mut keys: Vec<_> = shown
            .map(|(place, key)| v1::SigningKey { id: key.id(), public_key_pem: key.pem(), current: place == 0 })
            .collect();
        let next_page_token = pager.cut(&mut keys, |last| last.id.clone());
        Ok(v1::ListSigningKeysResponse { keys, next_page_token })
    }

    /// Seals one tenant's log, or all, so that a caller finds what has just happened. Says whether that is done.
    async fn freshen(&self, tenant: Option<&TenantId>) -> Result<bool, CallError> {
        let deadline = Instant::now() + PATIENCE;
        let tenants = match tenant {
            Some(tenant) => vec![tenant.clone()],
            None => self.store.tenants_to_seal().await?,
        };
        for tenant in &tenants {
            loop {
                if Instant::now() > deadline {
                    return Ok(false);
                }
                if !self.sealer.seal_batch(tenant).await? {
                    break;
                }
            }
        }
        Ok(true)
    }
}

fn only_operator(caller: &Caller) -> Result<(), CallError> {
    if caller.holds(Scope::Operator) { Ok(()) } else { Err(CallError::ScopeMissing(Scope::Operator)) }
}
