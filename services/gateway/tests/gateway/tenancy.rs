//! `TenantService`, as the tests call it.

use std::time::Duration;

use coilpen_proto::{
    Link,
    v1::{tenant_service_client::TenantServiceClient, *},
};
use coilpen_store::{Attribution, TokenHash, TokenId};

use crate::rig::*;

pub fn seconds(count: u64) -> Option<coilpen_proto::time::Duration> {
    Some(Duration::from_secs(count).into())
}

pub fn token_for(tenant: &str, scope: Scope) -> CreateTokenRequest {
    CreateTokenRequest { tenant: tenant.into(), scopes: vec![scope.into()], ..Default::default() }
}

impl Rig {
    /// Puts in a token that the API would not make, for the operator's tenant.
    pub async fn plant(&self, scopes: &[coilpen_store::Scope], expire_time: Option<i64>) -> String {
        let (id, scopes) = (TokenId::generate(), scopes.to_vec());
        let secret = format!("secret-{id}");
        let token = coilpen_store::Token { id, scopes, expire_time, ..self.admin().await };
        let by = Attribution { by: None, time: 0, detail: "{}".into() };
        self.store.create_token(&token, TokenHash::of(secret.as_bytes()), &by).await.unwrap();
        secret
    }
}

impl Client {
    pub fn tenants(&self) -> TenantServiceClient<Link> {
        TenantServiceClient::new(self.link.clone())
    }

    pub fn bearing(&self, secret: &str) -> Self {
        Self { authorization: format!("Bearer {secret}"), ..self.clone() }
    }

    pub async fn create_tenant(&self, name: &str, granted: TenantPolicy) -> Answer<Tenant> {
        let request = self.signed(CreateTenantRequest { name: name.into(), granted_policy: Some(granted) });
        Ok(self.tenants().create_tenant(request).await?.into_inner().tenant.unwrap())
    }

    /// Creates a tenant, and returns its administrator.
    pub async fn new_tenant(&self, name: &str, granted: TenantPolicy) -> Self {
        self.create_tenant(name, granted).await.unwrap();
        self.mint(token_for(name, Scope::Admin)).await.unwrap().0
    }

    pub async fn tenant(&self, name: &str) -> Answer<Tenant> {
        let request = self.signed(GetTenantRequest { tenant: name.into() });
        Ok(self.tenants().get_tenant(request).await?.into_inner().tenant.unwrap())
    }

    pub async fn grant(&self, tenant: &str, policy: TenantPolicy, mask: &[&str]) -> Answer<Tenant> {
        let mut request = UpdateGrantedPolicyRequest { tenant: tenant.into(), policy: Some(policy), update_mask: None };
        request.update_mask.get_or_insert_default().paths = mask.iter().map(ToString::to_string).collect();
        Ok(self.tenants().update_granted_policy(self.signed(request)).await?.into_inner().tenant.unwrap())
    }

    pub async fn limit(&self, tenant: &str, policy: TenantPolicy, mask: &[&str]) -> Answer<Tenant> {
        let mut request = UpdateOwnPolicyRequest { tenant: tenant.into(), policy: Some(policy), update_mask: None };
        request.update_mask.get_or_insert_default().paths = mask.iter().map(ToString::to_string).collect();
        Ok(self.tenants().update_own_policy(self.signed(request)).await?.into_inner().tenant.unwrap())
    }

    /// Creates a token, and returns its holder.
    pub async fn mint(&self, request: CreateTokenRequest) -> Answer<(Self, Token)> {
        let created = self.tenants().create_token(self.signed(request)).await?.into_inner();
        Ok((self.bearing(&created.secret), created.token.unwrap()))
    }

    pub async fn tokens(&self, tenant: &str, page_size: i32, page_token: &str) -> Answer<ListTokensResponse> {
        let request = ListTokensRequest { tenant: tenant.into(), page_size, page_token: page_token.into() };
        Ok(self.tenants().list_tokens(self.signed(request)).await?.into_inner())
    }

    pub async fn revoke(&self, id: &str) -> Answer<Token> {
        let request = self.signed(RevokeTokenRequest { token_id: id.into() });
        Ok(self.tenants().revoke_token(request).await?.into_inner().token.unwrap())
    }
}
