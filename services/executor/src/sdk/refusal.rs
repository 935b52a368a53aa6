//! The errors that the executor gives itself, in the form that the gateway's have.

use std::time::Duration;

use bytes::Bytes;
use http::{HeaderValue, Response, StatusCode, header::CONTENT_TYPE};
use http_body_util::Full;
use serde_json::{Value, json};

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum Refusal {
    #[error("send this execution's own GENESIS_RUNTIME_TOKEN in the `authorization` header, as `Bearer TOKEN`")]
    Token,
    #[error("the request is over the limit of {0} bytes")]
    TooLarge(usize),
    #[error("the request is not valid: {0}")]
    Invalid(String),
    #[error("no gateway took the call within {} s, so it was not made; try again", .0.as_secs())]
    NoGateway(Duration),
    #[error("the gateway was lost during the call, which may or may not have taken effect")]
    GatewayLost,
    #[error("the call outlasted its execution's timeout")]
    TimedOut,
}

impl Refusal {
    pub fn response(&self) -> Response<Full<Bytes>> {
        let (status, reason) = match self {
            Self::Token => (StatusCode::UNAUTHORIZED, "TOKEN_INVALID"),
            Self::TooLarge(_) => (StatusCode::PAYLOAD_TOO_LARGE, "REQUEST_TOO_LARGE"),
            Self::Invalid(_) => (StatusCode::BAD_REQUEST, "INVALID_REQUEST"),
            Self::NoGateway(_) => (StatusCode::SERVICE_UNAVAILABLE, "NO_GATEWAY"),
            Self::GatewayLost => (StatusCode::BAD_GATEWAY, "GATEWAY_LOST"),
            Self::TimedOut => (StatusCode::GATEWAY_TIMEOUT, "CALL_TIMED_OUT"),
        };
        json_response(status, &json!({"error": {"reason": reason, "message": self.to_string()}}))
    }
}

pub(super) fn json_response(status: StatusCode, json: &Value) -> Response<Full<Bytes>> {
    let mut response = Response::new(Full::from(json.to_string()));
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}
