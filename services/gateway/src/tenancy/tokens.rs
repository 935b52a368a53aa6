//! Creating, listing and revoking tokens.

use std::{ops::RangeInclusive, time::Duration};

use coilpen_proto::{time, v1};
use coilpen_store::{Attribution, Scope, Tenant, Token, TokenFilter, TokenHash, TokenId};

use super::{Administration, attribution};
use crate::{
    auth::{self, Caller},
    error::{CallError, Field},
    fields::label,
    paging::Pager,
    stored::now,
};

const LIFETIMES: RangeInclusive<Duration> = Duration::from_millis(1)..=Duration::from_secs(36_525 * 24 * 3600);

impl Administration {
    pub(crate) async fn create_token(
        &self,
        caller: &Caller,
        request: v1::CreateTokenRequest,
    ) -> Result<v1::CreateTokenResponse, CallError> {
        let (tenant, create_time) = (self.find_tenant(caller, &request.tenant).await?, now());
        let token = Token {
            id: TokenId::generate(),
            tenant: tenant.id.clone(),
            name: label(Field::TokenName, request.name)?,
            scopes: scopes(caller, &request.scopes)?,
            create_time,
            expire_time: expire_time(caller, request.ttl, create_time)?,
            revoke_time: None,
        };
        self.count_change(caller)?;
        let (secret, shown) = (auth::new_secret(), present(&token, &tenant));
        self.store.create_token(&token, TokenHash::of(secret.as_bytes()), &attribution(caller, &shown)).await?;
        Ok(v1::CreateTokenResponse { token: Some(shown), secret })
    }

    pub(crate) async fn list_tokens(
        &self,
        caller: &Caller,
        request: v1::ListTokensRequest,
    ) -> Result<v1::ListTokensResponse, CallError> {
        let tenant = self.find_tenant(caller, &request.tenant).await?;
        let filter = if caller.holds(Scope::Operator) { TokenFilter::All } else { TokenFilter::NotOperators };
        let pager = Pager::new(request.page_size, &[b"tokens", tenant.id.as_str().as_bytes()])?;
        let after = pager.place(&request.page_token, TokenId::parse)?;
        let mut page = self.store.tokens(&tenant.id, filter, after.as_ref(), pager.limit()).await?;
        let next_page_token = pager.cut(&mut page, |last| last.id.to_string());
        Ok(v1::ListTokensResponse { tokens: page.iter().map(|it| present(it, &tenant)).collect(), next_page_token })
    }

    /// It does not count against the rate of changes: a leak must be stoppable, and each token is revoked only once.
    pub(crate) async fn revoke_token(&self, caller: &Caller, id: &str) -> Result<v1::Token, CallError> {
        let mut token = self.find_token(caller, id).await?;
        let tenant = self.store.tenant(&token.tenant).await?;
        if token.revoke_time.is_none() {
            let time = now();
            token.revoke_time = Some(time);
            let by = Attribution { time, ..attribution(caller, &present(&token, &tenant)) };
            self.store.revoke_token(&token, &by).await?;
        }
        // Nothing is awaited after this, or a token that revokes itself would lose its answer.
        self.tokens.revoked(&token.id);
        Ok(present(&token, &tenant))
    }

    async fn find_token(&self, caller: &Caller, id: &str) -> Result<Token, CallError> {
        if id.is_empty() {
            return Err(Field::TokenId.invalid("is missing"));
        }
        let token = self.store.token(&TokenId::parse(id).ok_or(CallError::TokenNotFound)?).await?;
        let is_own = |token: &Token| token.tenant == *caller.tenant() && !token.scopes.contains(&Scope::Operator);
        token.filter(|token| caller.holds(Scope::Operator) || is_own(token)).ok_or(CallError::TokenNotFound)
    }
}

fn scopes(caller: &Caller, asked: &[i32]) -> Result<Vec<Scope>, CallError> {
    let mut scopes = Vec::new();
    for &number in if asked.is_empty() { &[v1::Scope::Run as i32] } else { asked } {
        let scope = v1::Scope::try_from(number).ok().and_then(auth::stored_scope);
        let scope = scope.ok_or_else(|| Field::Scopes.invalid(format!("has {number}, which is not a scope")))?;
        if !caller.holds(scope) {
            return Err(CallError::ScopeMissing(scope));
        }
        if !scopes.contains(&scope) {
            scopes.push(scope);
        }
    }
    Ok(scopes)
}

/// An expiry would mean nothing if its holder could mint a longer-lived token. Only an operator may, to rotate its own.
fn expire_time(caller: &Caller, ttl: Option<time::Duration>, now: i64) -> Result<Option<i64>, CallError> {
    let latest = caller.token.expire_time.filter(|_| !caller.holds(Scope::Operator));
    let Some(ttl) = ttl.map(time::to_std) else { return Ok(latest) };
    if !LIFETIMES.contains(&ttl) {
        return Err(Field::Ttl.invalid("must be between 1 ms and 100 years"));
    }
    let end = now + ttl.as_micros() as i64;
    match latest.filter(|&latest| latest < end) {
        Some(latest) => Err(CallError::NotGranted(format!(
            "a token cannot outlast the one that creates it, which has {} s left; leave ttl out to end with that",
            (latest - now) / 1_000_000
        ))),
        None => Ok(Some(end)),
    }
}

fn present(token: &Token, tenant: &Tenant) -> v1::Token {
    let state = match token.revoke_time {
        Some(_) => v1::TokenState::Revoked,
        None if token.has_expired(now()) => v1::TokenState::Expired,
        None => v1::TokenState::Active,
    };
    v1::Token {
        id: token.id.to_string(),
        tenant: tenant.name.clone(),
        name: token.name.clone(),
        scopes: token.scopes.iter().map(|&scope| auth::public_scope(scope).into()).collect(),
        create_time: Some(time::from_micros(token.create_time)),
        expire_time: token.expire_time.map(time::from_micros),
        revoke_time: token.revoke_time.map(time::from_micros),
        state: state.into(),
    }
}
