//! Middleware that lets a request through only if its `Caller` holds the scope declared for the call.

use std::{
    future::{Ready, ready},
    task::{Context, Poll},
};

use futures_util::future::Either;
use http::{Request, Response};
use tonic::{Status, body::Body, server::NamedService};
use tower::{Layer, Service};

use super::{Caller, scopes};
use crate::error::CallError;

pub(crate) struct AuthorizeLayer;

impl<S> Layer<S> for AuthorizeLayer {
    type Service = Authorize<S>;

    fn layer(&self, inner: S) -> Self::Service {
        Authorize(inner)
    }
}

#[derive(Clone)]
pub(crate) struct Authorize<S>(S);

impl<S: NamedService> NamedService for Authorize<S> {
    const NAME: &'static str = S::NAME;
}

impl<S: Service<Request<Body>, Response = Response<Body>>> Service<Request<Body>> for Authorize<S> {
    type Response = Response<Body>;
    type Error = S::Error;
    type Future = Either<S::Future, Ready<Result<Response<Body>, S::Error>>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.0.poll_ready(context)
    }

    fn call(&mut self, request: Request<Body>) -> Self::Future {
        match check(&request) {
            Ok(()) => Either::Left(self.0.call(request)),
            Err(error) => Either::Right(ready(Ok(Status::from(error).into_http()))),
        }
    }
}

fn check(request: &Request<Body>) -> Result<(), CallError> {
    let caller = request.extensions().get::<Caller>().ok_or(CallError::TokenMissing)?;
    let scope = scopes::needed_for(request.uri().path()).ok_or(CallError::MethodUnknown)?;
    if caller.holds(scope) { Ok(()) } else { Err(CallError::ScopeMissing(scope)) }
}
