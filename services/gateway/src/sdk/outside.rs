//! Middleware that makes a `Principal` of a caller with an ordinary token.

use std::sync::Arc;

use axum::{
    extract::{Request, State},
    middleware::Next,
    response::Response,
};
use coilpen_proto::v1;
use coilpen_store::Scope;
use http::{HeaderMap, HeaderValue, header::AUTHORIZATION};
use percent_encoding::percent_decode;

use crate::{
    auth::{Principal, Tokens},
    error::{CallError, Field},
    fields,
};

/// A header cannot hold every label as it is, so it is percent-encoded.
fn label(headers: &HeaderMap, name: &'static str) -> Result<String, CallError> {
    let text = percent_decode(headers.get(name).map(HeaderValue::as_bytes).unwrap_or_default()).decode_utf8();
    text.map(Into::into).map_err(|_| Field::Named(name, "INVALID_CONTEXT").invalid("must be percent-encoded UTF-8"))
}

/// The call ends early if its token is revoked or expires.
pub(super) async fn identify(
    State(tokens): State<Arc<Tokens>>,
    mut request: Request,
    next: Next,
) -> Result<Response, CallError> {
    let authorization = request.headers_mut().remove(AUTHORIZATION);
    let (caller, validity) = tokens.identify(authorization.as_ref().map(HeaderValue::as_bytes)).await?;
    if !caller.holds(Scope::Run) {
        return Err(CallError::ScopeMissing(Scope::Run));
    }
    let labels = fields::labels(v1::Context {
        bot_id: label(request.headers(), "genesis-bot-id")?,
        thread_id: label(request.headers(), "genesis-thread-id")?,
        user_id: label(request.headers(), "genesis-user-id")?,
        scan_id: String::new(),
    })?;
    request.extensions_mut().insert(Principal::of(&caller, labels));
    tokio::select! {
        response = next.run(request) => Ok(response),
        () = validity.ended() => Err(CallError::TokenInvalid),
    }
}
