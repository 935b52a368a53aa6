//! One HTTP exchange with a tenant's destination.

use bytes::Bytes;
use coilpen_egress::{HttpClient, Purpose};
use http::{Request, Response};
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use tonic::Code;

use super::{Egress, invalid, refused, unreachable};
use crate::{auth::Principal, error::CallError};

impl Egress {
    /// A redirect is returned and not followed. Only connecting has a timeout: one for the answer is the caller's to
    /// add, and dropping the future closes the connection.
    pub(crate) async fn send(
        &self,
        who: &Principal,
        purpose: Purpose,
        request: Request<Full<Bytes>>,
        max_response_bytes: usize,
    ) -> Result<Response<Bytes>, CallError> {
        let url = request.uri();
        let (is_secure, host) = match (url.scheme_str(), url.host()) {
            (Some(scheme @ ("http" | "https")), Some(host)) => (scheme == "https", host.to_owned()),
            _ => return Err(invalid("the URL must begin with https:// or http://, and name a host")),
        };
        let port = url.port_u16().unwrap_or(if is_secure { 443 } else { 80 });
        let route = self.judge(who, purpose, &host, port).await?.map_err(refused)?;
        let client = if is_secure { HttpClient::secure(&route).await } else { HttpClient::plain(&route).await };
        let mut client = client.map_err(unreachable)?;

        let (head, body) = client.send(request).await.map_err(unreachable)?.into_parts();
        match Limited::new(body, max_response_bytes).collect().await {
            Ok(body) => Ok(Response::from_parts(head, body.to_bytes())),
            Err(error) if error.is::<LengthLimitError>() => Err(CallError::new(
                Code::OutOfRange,
                "RESPONSE_TOO_LARGE",
                format!("the answer from {host} is over the limit of {max_response_bytes} bytes"),
            )),
            Err(error) => Err(unreachable(format!("the answer from {host} broke off: {error}"))),
        }
    }
}
