//! Passes plain HTTP requests on, with their bodies streamed both ways.

use std::io;

use coilpen_egress::HttpClient;
use http::{
    HeaderMap, Request, StatusCode, Version,
    header::{CONNECTION, CONTENT_LENGTH, TRANSFER_ENCODING},
};
use http_body_util::Either;
use hyper::body::Incoming;

use super::{
    answer::{Answer, Failure},
    gate::{Gate, Target},
};

/// They are about one connection (RFC 9110, 7.6.1), and so are any that `Connection` names.
const HOP_BY_HOP: [&str; 9] = [
    "connection",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

/// Keeps the latest link open, for the client's next request.
#[derive(Default)]
pub(super) struct Forwarder(Option<Link>);

pub(super) struct Link {
    target: Target,
    client: HttpClient<Incoming>,
}

impl Forwarder {
    pub async fn link_to(&mut self, gate: &Gate, target: Target) -> Result<&mut Link, Failure> {
        if let Some(mut link) = self.0.take().filter(|link| link.target == target)
            && link.client.is_usable().await
        {
            return Ok(self.0.insert(link));
        }
        let client = HttpClient::plain(&gate.pass(&target).await?).await?;
        Ok(self.0.insert(Link { target, client }))
    }
}

impl Link {
    pub async fn forward(&mut self, mut request: Request<Incoming>) -> Result<Answer, Failure> {
        strip(request.headers_mut());
        let mut response = self.client.send(request).await?;
        if response.status() == StatusCode::SWITCHING_PROTOCOLS {
            return Err(io::Error::other(format!("{} switched to another protocol", self.target.host)).into());
        }
        strip(response.headers_mut());
        *response.version_mut() = Version::HTTP_11;
        Ok(response.map(Either::Left))
    }
}

/// hyper frames the body afresh on the next hop.
fn strip(headers: &mut HeaderMap) {
    if headers.contains_key(TRANSFER_ENCODING) {
        headers.remove(CONTENT_LENGTH);
    }
    let named = headers.get_all(CONNECTION).iter().filter_map(|value| value.to_str().ok());
    let named: Vec<_> = named.flat_map(|names| names.split(',')).map(|name| name.trim().to_owned()).collect();
    for name in named.iter().map(String::as_str).chain(HOP_BY_HOP) {
        headers.remove(name);
    }
}
