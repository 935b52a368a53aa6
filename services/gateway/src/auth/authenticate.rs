//! Middleware that lets a request through only with a valid token, and adds its `Caller` and its `Validity`.

use std::{
    sync::Arc,
    task::{Context, Poll},
};

use futures_util::future::BoxFuture;
use http::{HeaderValue, Request, Response, header::AUTHORIZATION};
use tonic::{Status, body::Body, server::NamedService};
use tower::{Layer, Service, ServiceExt};

use super::tokens::Tokens;

pub(crate) struct AuthenticateLayer(pub(crate) Arc<Tokens>);

impl<S> Layer<S> for AuthenticateLayer {
    type Service = Authenticate<S>;

    fn layer(&self, inner: S) -> Self::Service {
        Authenticate { tokens: Arc::clone(&self.0), inner }
    }
}

#[derive(Clone)]
pub(crate) struct Authenticate<S> {
    tokens: Arc<Tokens>,
    inner: S,
}

impl<S: NamedService> NamedService for Authenticate<S> {
    const NAME: &'static str = S::NAME;
}

impl<S> Service<Request<Body>> for Authenticate<S>
where
    S: Service<Request<Body>, Response = Response<Body>, Future: Send> + Clone + Send + 'static,
{
    type Response = Response<Body>;
    type Error = S::Error;
    type Future = BoxFuture<'static, Result<Response<Body>, S::Error>>;

    /// The inner service is readied after the check, so that a stranger takes none of its capacity.
    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, mut request: Request<Body>) -> Self::Future {
        let Self { tokens, inner } = self.clone();
        Box::pin(async move {
            let authorization = request.headers_mut().remove(AUTHORIZATION);
            match tokens.identify(authorization.as_ref().map(HeaderValue::as_bytes)).await {
                Ok((caller, validity)) => {
                    request.extensions_mut().insert(caller);
                    request.extensions_mut().insert(validity);
                    inner.oneshot(request).await
                }
                Err(error) => Ok(Status::from(error).into_http()),
            }
        })
    }
}
