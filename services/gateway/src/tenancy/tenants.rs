//! Creating and reading tenants, and changing their policies.

use coilpen_proto::{time, v1};
use coilpen_store::{PolicyLayer, Tenant};
use prost::Message;

use super::{Administration, Patch, Policies, attribution};
use crate::{
    auth::Caller,
    error::{CallError, Field},
    paging::Pager,
    present::bounds::leading,
    stored::now,
};

const LONGEST_NAME: usize = 63;
/// Long lists of hosts could otherwise take a page past gRPC's limit.
const PAGE_BYTES: usize = 3 << 20;

impl Administration {
    pub(crate) async fn create_tenant(
        &self,
        caller: &Caller,
        request: v1::CreateTenantRequest,
    ) -> Result<v1::Tenant, CallError> {
        let tenant = Tenant::new(check_name(&request.name)?, now());
        let policies = Patch::parse(PolicyLayer::Granted, request.granted_policy, None)?.apply(Policies::default())?;
        let tenant = Tenant { granted_policy: policies.granted.encode_to_vec(), ..tenant };
        let shown = present(&tenant, policies);
        let created = self.store.create_tenant(&tenant, &attribution(caller, &shown)).await?;
        if created { Ok(shown) } else { Err(CallError::TenantExists(request.name)) }
    }

    pub(crate) async fn get_tenant(&self, caller: &Caller, name: &str) -> Result<v1::Tenant, CallError> {
        let tenant = self.find_tenant(caller, name).await?;
        Ok(present(&tenant, Policies::of(&tenant)?))
    }

    pub(crate) async fn list_tenants(
        &self,
        request: v1::ListTenantsRequest,
    ) -> Result<v1::ListTenantsResponse, CallError> {
        let pager = Pager::new(request.page_size, &[b"tenants"])?;
        let after = pager.place(&request.page_token, |name| check_name(name).ok().map(str::to_owned))?;
        let page = self.store.tenants(after.as_deref(), pager.limit()).await?;
        let tenants = page.iter().map(|tenant| Policies::of(tenant).map(|policies| present(tenant, policies)));
        let mut tenants = tenants.collect::<Result<Vec<_>, _>>()?;
        let room = leading(tenants.iter().cloned(), PAGE_BYTES).len();
        let pager = if room < tenants.len() { Pager::new(room as i32, &[b"tenants"])? } else { pager };
        let next_page_token = pager.cut(&mut tenants, |last| last.name.clone());
        Ok(v1::ListTenantsResponse { tenants, next_page_token })
    }

    pub(crate) async fn update_policy(
        &self,
        caller: &Caller,
        name: &str,
        patch: &Patch,
    ) -> Result<v1::Tenant, CallError> {
        self.count_change(caller)?;
        // A change that loses a race is applied again, to what the winner left.
        loop {
            let tenant = self.find_tenant(caller, name).await?;
            let mut policies = patch.apply(Policies::of(&tenant)?)?;
            let policy = policies.layer(patch.layer);
            let (encoded, by) = (policy.encode_to_vec(), attribution(caller, policy));
            if self.store.set_policy(&tenant, patch.layer, &encoded, &by).await? {
                self.tokens.policy_changed(&tenant.id);
                return Ok(present(&tenant, policies));
            }
        }
    }
}

pub(super) fn check_name(name: &str) -> Result<&str, CallError> {
    let is_valid = name.len() <= LONGEST_NAME
        && name.starts_with(|first: char| first.is_ascii_lowercase())
        && name.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-');
    let rule = || format!("must be 1 to {LONGEST_NAME} lower-case ASCII letters, digits and hyphens, a letter first");
    if is_valid { Ok(name) } else { Err(Field::TenantName.invalid(rule())) }
}

fn present(tenant: &Tenant, policies: Policies) -> v1::Tenant {
    v1::Tenant {
        id: tenant.id.to_string(),
        name: tenant.name.clone(),
        create_time: Some(time::from_micros(tenant.create_time)),
        effective_policy: Some(policies.effective()),
        granted_policy: Some(policies.granted),
        own_policy: Some(policies.own),
    }
}
