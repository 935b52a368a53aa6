//! Checks tokens, and remembers the good ones briefly.

use std::{
    collections::HashMap,
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use coilpen_proto::time;
use coilpen_store::{Store, Token, TokenHash};
use tokio::time::Instant;

use super::Caller;
use crate::error::CallError;

/// How long a revocation may go unnoticed.
const TRUST_FOR: Duration = Duration::from_secs(5);

pub(super) struct Tokens {
    store: Store,
    /// Bad tokens are not kept, so strangers cannot make this grow.
    recent: Mutex<HashMap<TokenHash, (Token, Instant)>>,
}

impl Tokens {
    pub(super) fn new(store: Store) -> Self {
        Self { store, recent: Mutex::default() }
    }

    /// Takes the value of an `authorization` header.
    pub(super) async fn identify(&self, authorization: Option<&[u8]>) -> Result<Caller, CallError> {
        let hash = TokenHash::of(authorization.and_then(bearer).ok_or(CallError::TokenMissing)?);
        let now = time::to_micros(time::now());
        let token = match self.remembered(hash, now) {
            Some(token) => token,
            None => self.look_up(hash, now).await?,
        };
        Ok(Caller { tenant: token.tenant, token: token.id })
    }

    fn remembered(&self, hash: TokenHash, now: i64) -> Option<Token> {
        let recent = self.recent();
        let (token, checked) = recent.get(&hash)?;
        (checked.elapsed() < TRUST_FOR && token.expire_time.is_none_or(|end| now < end)).then(|| token.clone())
    }

    async fn look_up(&self, hash: TokenHash, now: i64) -> Result<Token, CallError> {
        let token = self.store.live_token(hash, now).await?.ok_or(CallError::TokenInvalid)?;
        let mut recent = self.recent();
        recent.retain(|_, (_, checked)| checked.elapsed() < TRUST_FOR);
        recent.insert(hash, (token.clone(), Instant::now()));
        Ok(token)
    }

    fn recent(&self) -> MutexGuard<'_, HashMap<TokenHash, (Token, Instant)>> {
        self.recent.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn bearer(authorization: &[u8]) -> Option<&[u8]> {
    let (scheme, secret) = authorization.split_at_checked("Bearer ".len())?;
    scheme.eq_ignore_ascii_case(b"Bearer ").then(|| secret.trim_ascii())
}
