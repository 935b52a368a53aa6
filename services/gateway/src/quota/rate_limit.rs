//! Middleware that refuses a request when its tenant is over its rate.

use std::{
    future::{Ready, ready},
    sync::Arc,
    task::{Context, Poll},
};

use futures_util::future::Either;
use tower::{Layer, Service};

use super::{Buckets, Metered, Overload};

pub(crate) struct RateLimitLayer(pub(crate) Arc<Buckets>);

impl<S> Layer<S> for RateLimitLayer {
    type Service = RateLimit<S>;

    fn layer(&self, inner: S) -> Self::Service {
        RateLimit { buckets: Arc::clone(&self.0), inner }
    }
}

pub(crate) struct RateLimit<S> {
    buckets: Arc<Buckets>,
    inner: S,
}

impl<R: Metered, S: Service<R, Error: From<Overload>>> Service<R> for RateLimit<S> {
    type Response = S::Response;
    type Error = S::Error;
    type Future = Either<S::Future, Ready<Result<S::Response, S::Error>>>;

    /// Room depends on the tenant, which only the request can tell.
    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.inner.poll_ready(context)
    }

    fn call(&mut self, request: R) -> Self::Future {
        let demand = request.demand();
        match self.buckets.take(demand.tenant, demand.per_minute) {
            Ok(()) => Either::Left(self.inner.call(request)),
            Err(overload) => Either::Right(ready(Err(overload.into()))),
        }
    }
}
