//! Who is calling.

mod admin_token;
mod layer;
mod tokens;

pub(crate) use admin_token::ensure_admin_token;
use coilpen_store::{TenantId, TokenId};
pub(crate) use layer::AuthLayer;

/// The holder of a valid token.
#[derive(Clone, Debug)]
pub(crate) struct Caller {
    pub(crate) tenant: TenantId,
    pub(crate) token: TokenId,
}
