//! Middleware that gives a request a slot or a place in the queue, and refuses it when there is neither.
//!
//! The request goes on at once with its ticket, so that it can be recorded, seen and cancelled while it waits.

use std::{
    future::{Ready, ready},
    task::{Context, Poll},
};

use futures_util::future::Either;
use tower::{Layer, Service};

use super::{Demand, Metered, Overload, Queue, Ticket};

pub(crate) struct Ticketed<R> {
    pub(crate) request: R,
    pub(crate) ticket: Ticket,
}

impl<R: Metered> Metered for Ticketed<R> {
    fn demand(&self) -> Demand<'_> {
        self.request.demand()
    }
}

pub(crate) struct EnqueueLayer(pub(crate) Queue);

impl<S> Layer<S> for EnqueueLayer {
    type Service = Enqueue<S>;

    fn layer(&self, inner: S) -> Self::Service {
        Enqueue { queue: self.0.clone(), inner }
    }
}

pub(crate) struct Enqueue<S> {
    queue: Queue,
    inner: S,
}

impl<R: Metered, S: Service<Ticketed<R>, Error: From<Overload>>> Service<R> for Enqueue<S> {
    type Response = S::Response;
    type Error = S::Error;
    type Future = Either<S::Future, Ready<Result<S::Response, S::Error>>>;

    /// Room depends on the tenant, which only the request can tell.
    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.inner.poll_ready(context)
    }

    fn call(&mut self, request: R) -> Self::Future {
        match self.queue.join(request.demand()) {
            Ok(ticket) => Either::Left(self.inner.call(Ticketed { request, ticket })),
            Err(overload) => Either::Right(ready(Err(overload.into()))),
        }
    }
}
