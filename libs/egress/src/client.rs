//! HTTP/1.1 over a route.

use std::{error::Error, io};

use http::{
    HeaderValue, Request, Response, StatusCode, Version,
    header::{HOST, PROXY_AUTHORIZATION},
};
use hyper::{
    body::{Body, Incoming},
    client::conn::http1::{Builder, SendRequest},
};
use hyper_util::rt::TokioIo;
use tokio::{
    io::{AsyncRead, AsyncWrite},
    task::JoinSet,
};

use crate::{Host, Route, Upstream, secure, upstream::declined};

/// It bounds a response's head, and what is read ahead of the caller.
const BUFFER_BYTES: usize = 128 << 10;

/// One connection. Keep it until the response's body has been read, since dropping it closes the connection.
pub struct HttpClient<B> {
    sender: SendRequest<B>,
    /// The host, and its port unless that is the scheme's own.
    authority: String,
    /// Set if the other end is the upstream proxy and not a tunnel through it.
    forwarder: Option<Upstream>,
    _driver: JoinSet<hyper::Result<()>>,
}

impl<B> HttpClient<B>
where
    B: Body<Data: Send, Error: Into<Box<dyn Error + Send + Sync>>> + Send + 'static,
{
    /// Connects for `http` URLs.
    pub async fn plain(route: &Route) -> io::Result<Self> {
        // A proxy that forwards a request resolves the name in its URL, whereas a tunnel can be asked for by address.
        match route.upstream.as_ref().filter(|it| it.resolves_names || matches!(route.host, Host::Address(_))) {
            Some(upstream) => {
                let client = Self::over(route.in_time(upstream.connect()).await?, route, ":80").await?;
                Ok(Self { forwarder: Some(upstream.clone()), ..client })
            }
            None => Self::over(route.connect().await?, route, ":80").await,
        }
    }

    /// Connects for `https` URLs.
    pub async fn secure(route: &Route) -> io::Result<Self> {
        let stream = route.connect().await?;
        Self::over(route.in_time(secure(stream, &route.host)).await?, route, ":443").await
    }

    async fn over(
        stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
        route: &Route,
        usual_port: &str,
    ) -> io::Result<Self> {
        let mut builder = Builder::new();
        builder.max_buf_size(BUFFER_BYTES).preserve_header_case(true).title_case_headers(true);
        let (sender, connection) = builder.handshake(TokioIo::new(stream)).await.map_err(io::Error::other)?;
        let mut driver = JoinSet::new();
        driver.spawn(connection);
        let authority = route.host.with_port(route.port);
        let authority = authority.strip_suffix(usual_port).unwrap_or(&authority).to_owned();
        Ok(Self { sender, authority, forwarder: None, _driver: driver })
    }

    /// Waits for the last exchange to end, and says whether the connection can carry another.
    pub async fn is_usable(&mut self) -> bool {
        self.sender.ready().await.is_ok()
    }

    /// Only the path and query of the request's URL are used. `Host` is the route's, whatever the request says.
    pub async fn send(&mut self, mut request: Request<B>) -> io::Result<Response<Incoming>> {
        let (path, query) = (request.uri().path(), request.uri().query());
        let origin = if self.forwarder.is_some() { format!("http://{}", self.authority) } else { String::new() };
        let target = format!("{origin}{path}{}", query.map(|query| format!("?{query}")).unwrap_or_default());
        *request.uri_mut() = target.parse().map_err(io::Error::other)?;
        *request.version_mut() = Version::HTTP_11;

        let headers = request.headers_mut();
        headers.insert(HOST, HeaderValue::try_from(&self.authority).map_err(io::Error::other)?);
        headers.remove(PROXY_AUTHORIZATION);
        if let Some(login) = self.forwarder.as_ref().and_then(|upstream| upstream.authorization.clone()) {
            headers.insert(PROXY_AUTHORIZATION, login);
        }
        let response = self.sender.send_request(request).await.map_err(|error| {
            let cause = error.source().map(|cause| format!(": {cause}")).unwrap_or_default();
            io::Error::other(format!("{} gave no HTTP answer: {error}{cause}", self.authority))
        })?;
        if self.forwarder.is_some() && response.status() == StatusCode::PROXY_AUTHENTICATION_REQUIRED {
            return Err(declined(response.status().as_u16()));
        }
        Ok(response)
    }
}
