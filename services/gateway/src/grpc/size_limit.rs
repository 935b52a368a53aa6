//! Middleware that gives a reason to the decoder's refusal of an oversized request.

use std::task::{Context, Poll};

use futures_util::{FutureExt, TryFutureExt, future::BoxFuture};
use http::{Request, Response};
use tonic::{Code, Status, body::Body, server::NamedService};
use tower::{Layer, Service};

use crate::error::CallError;

/// Holds the limit that the decoder beneath it was given, in bytes.
pub(crate) struct SizeLimitLayer(pub(crate) usize);

impl<S> Layer<S> for SizeLimitLayer {
    type Service = SizeLimit<S>;

    fn layer(&self, inner: S) -> Self::Service {
        SizeLimit { limit: self.0, inner }
    }
}

#[derive(Clone)]
pub(crate) struct SizeLimit<S> {
    limit: usize,
    inner: S,
}

impl<S: NamedService> NamedService for SizeLimit<S> {
    const NAME: &'static str = S::NAME;
}

impl<S> Service<Request<Body>> for SizeLimit<S>
where
    S: Service<Request<Body>, Response = Response<Body>, Future: Send + 'static>,
{
    type Response = Response<Body>;
    type Error = S::Error;
    type Future = BoxFuture<'static, Result<Response<Body>, S::Error>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.inner.poll_ready(context)
    }

    fn call(&mut self, request: Request<Body>) -> Self::Future {
        let limit = self.limit;
        let explain = move |response: Response<Body>| match Status::from_header_map(response.headers()) {
            // Each status of the gateway's own has details.
            Some(status) if status.code() == Code::OutOfRange && status.details().is_empty() => {
                Status::from(CallError::RequestTooLarge(limit)).into_http()
            }
            _ => response,
        };
        self.inner.call(request).map_ok(explain).boxed()
    }
}
