//! What the proxy says in its own name.

use std::io;

use bytes::Bytes;
use coilpen_egress::{Refusal, Rule};
use http::{HeaderValue, Response, StatusCode, header::CONTENT_TYPE};
use http_body_util::{Either, Full};
use hyper::{body::Incoming, ext::ReasonPhrase};

/// Tells the proxy's refusals from a site's.
const RULE_HEADER: &str = "coilpen-blocked-rule";

pub(super) type Answer = Response<Either<Incoming, Full<Bytes>>>;

/// Why a request was not passed on, or got no answer.
#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    #[error("Refused by Coilpen: {0}")]
    Refused(#[from] Refusal),
    #[error("Coilpen's proxy failed: {0}")]
    Unreachable(#[from] io::Error),
}

impl Failure {
    pub fn into_answer(self) -> Answer {
        let text = self.to_string();
        let mut answer = Response::new(Either::Right(Full::from(format!("{text}\n"))));
        answer.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("text/plain; charset=utf-8"));
        *answer.status_mut() = StatusCode::BAD_GATEWAY;
        if let Self::Refused(Refusal { rule, .. }) = self {
            answer.headers_mut().insert(RULE_HEADER, HeaderValue::from_static(rule.name()));
            if rule != Rule::Unresolved {
                *answer.status_mut() = StatusCode::FORBIDDEN;
            }
        }
        // Of a failed CONNECT, clients show the status line and nothing else.
        if let Ok(phrase) = ReasonPhrase::try_from(text.replace(|it| !matches!(it, ' '..='~'), "?")) {
            answer.extensions_mut().insert(phrase);
        }
        answer
    }
}
