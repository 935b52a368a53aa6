//! Checks tokens, remembers the good ones briefly, and notices when one that is in use goes bad.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use coilpen_store::{Store, TenantId, TokenHash, TokenId};
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use super::Caller;
use crate::{error::CallError, stored::now, tenancy::Policies};

/// The time for which a token is good. Each open call holds a clone, which keeps the token under watch.
#[derive(Clone, Default)]
pub(crate) struct Validity(Arc<CancellationToken>);

impl Validity {
    pub(crate) async fn ended(&self) {
        self.0.cancelled().await;
    }

    fn end(&self) {
        self.0.cancel();
    }

    fn is_in_use(&self) -> bool {
        Arc::strong_count(&self.0) > 1
    }
}

struct Known {
    caller: Caller,
    validity: Validity,
    trusted_until: Instant,
}

#[derive(Default)]
struct Memory {
    /// Bad tokens are not kept, so strangers cannot make this grow.
    known: HashMap<TokenHash, Known>,
    /// Counts the changes made through this gateway. A read of the store that overlaps one may have missed it.
    changes: u64,
}

pub(crate) struct Tokens {
    store: Store,
    trust_for: Duration,
    memory: Mutex<Memory>,
}

impl Tokens {
    /// It watches the tokens of open calls for as long as it lives.
    pub(crate) fn start(store: Store, trust_for: Duration) -> Arc<Self> {
        let tokens = Arc::new(Self { store, trust_for, memory: Mutex::default() });
        let weak = Arc::downgrade(&tokens);
        tokio::spawn(async move {
            loop {
                // The other half of the time is left for the reads.
                sleep(trust_for / 2).await;
                let Some(tokens) = weak.upgrade() else { return };
                tokens.review().await;
            }
        });
        tokens
    }

    /// Takes the value of an `authorization` header.
    pub(crate) async fn identify(&self, authorization: Option<&[u8]>) -> Result<(Caller, Validity), CallError> {
        let hash = TokenHash::of(authorization.and_then(bearer).ok_or(CallError::TokenMissing)?);
        match self.remembered(hash, now()) {
            Some(identity) => Ok(identity),
            None => self.look_up(hash).await,
        }
    }

    /// Ends a token that the store now has as revoked, and its open calls.
    pub(crate) fn revoked(&self, id: &TokenId) {
        let mut memory = self.memory();
        memory.changes += 1;
        memory.known.extract_if(|_, known| known.caller.token.id == *id).for_each(|(_, known)| known.validity.end());
    }

    /// Has the next call by each of a tenant's tokens read its policy again.
    pub(crate) fn policy_changed(&self, tenant: &TenantId) {
        let mut memory = self.memory();
        memory.changes += 1;
        for known in memory.known.values_mut().filter(|known| known.caller.tenant() == tenant) {
            known.trusted_until = Instant::now();
        }
    }

    fn remembered(&self, hash: TokenHash, now: i64) -> Option<(Caller, Validity)> {
        let memory = self.memory();
        let known = memory.known.get(&hash)?;
        let is_trusted = Instant::now() < known.trusted_until && !known.caller.token.has_expired(now);
        is_trusted.then(|| (known.caller.clone(), known.validity.clone()))
    }

    async fn look_up(&self, hash: TokenHash) -> Result<(Caller, Validity), CallError> {
        loop {
            let (changes, trusted_until) = (self.memory().changes, Instant::now() + self.trust_for);
            let Some(token) = self.store.live_token(hash, now()).await? else {
                self.memory().known.remove(&hash).inspect(|known| known.validity.end());
                return Err(CallError::TokenInvalid);
            };
            let policies = Policies::of(&self.store.tenant(&token.tenant).await?)?;
            let caller =
                Caller { token: Arc::new(token), allowance: policies.allowance(), rules: Arc::new(policies.rules()) };

            let mut memory = self.memory();
            if memory.changes == changes {
                let validity = memory.known.remove(&hash).map(|known| known.validity).unwrap_or_default();
                memory.known.insert(hash, Known { caller: caller.clone(), validity: validity.clone(), trusted_until });
                return Ok((caller, validity));
            }
        }
    }

    /// Forgets the tokens that have fallen out of use, and checks again those that have a call open.
    async fn review(&self) {
        let in_use: Vec<_> = {
            let known = &mut self.memory().known;
            known.retain(|_, known| known.validity.is_in_use() || Instant::now() < known.trusted_until);
            known.iter().filter(|(_, known)| known.validity.is_in_use()).map(|(&hash, _)| hash).collect()
        };
        for hash in in_use {
            // While the store is down a call is left open, since it has nothing to deliver either.
            if let Err(CallError::Store(error)) = self.look_up(hash).await {
                return tracing::warn!(%error, "cannot check the tokens of open calls");
            }
        }
    }

    fn memory(&self) -> MutexGuard<'_, Memory> {
        self.memory.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn bearer(authorization: &[u8]) -> Option<&[u8]> {
    let (scheme, secret) = authorization.split_at_checked("Bearer ".len())?;
    scheme.eq_ignore_ascii_case(b"Bearer ").then(|| secret.trim_ascii())
}

#[cfg(test)]
mod tests {
    use coilpen_store::{Attribution, StoreConfig, Token};

    use super::*;

    #[tokio::test]
    async fn a_good_token_is_remembered_but_not_past_its_expiry() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(StoreConfig::in_folder(folder.path())).await.unwrap();
        store.ensure_operator_token("first", TokenHash::of(b"first"), 0).await.unwrap();
        let first = store.live_token(TokenHash::of(b"first"), 0).await.unwrap().unwrap();
        let (hash, end) = (TokenHash::of(b"brief"), i64::MAX);
        let brief = Token { id: TokenId::generate(), expire_time: Some(end), ..first };
        store.create_token(&brief, hash, &Attribution { by: None, time: 0, detail: String::new() }).await.unwrap();

        let tokens = Tokens::start(store.clone(), Duration::from_secs(3600));
        tokens.identify(Some(b"Bearer brief")).await.unwrap();
        store.close().await;
        assert!(tokens.identify(Some(b"Bearer brief")).await.is_ok());
        assert!(tokens.remembered(hash, end - 1).is_some() && tokens.remembered(hash, end).is_none());
    }
}
