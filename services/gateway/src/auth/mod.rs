//! Who is calling, and whether they may.

mod admin_token;
mod authenticate;
mod authorize;
mod cut_off;
mod principal;
mod scopes;
mod tokens;

use std::sync::Arc;

pub(crate) use admin_token::ensure_admin_token;
pub(crate) use authenticate::AuthenticateLayer;
pub(crate) use authorize::AuthorizeLayer;
use coilpen_store::{Scope, TenantId, Token};
pub(crate) use cut_off::CutOffLayer;
pub(crate) use principal::{Origin, Principal};
pub(crate) use scopes::{public_scope, stored_scope};
pub(crate) use tokens::Tokens;

use crate::tenancy::{Allowance, RuleSettings};

/// The holder of a valid token.
#[derive(Clone, Debug)]
pub(crate) struct Caller {
    pub(crate) token: Arc<Token>,
    /// Its tenant's. It is read with the token, so that a run needs no read of its own.
    pub(crate) allowance: Allowance,
    pub(crate) rules: Arc<RuleSettings>,
}

impl Caller {
    pub(crate) fn tenant(&self) -> &TenantId {
        &self.token.tenant
    }

    pub(crate) fn holds(&self, scope: Scope) -> bool {
        self.token.scopes.iter().any(|&held| scopes::includes(held, scope))
    }
}

/// 256 random bits, behind a prefix by which a scanner can spot a leak.
pub(crate) fn new_secret() -> String {
    format!("coilpen_{}", hex::encode(rand::random::<[u8; 32]>()))
}
