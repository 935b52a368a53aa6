//! Middleware that answers a repeated `request_id` even when a new execution would be refused.
//!
//! A repeat needs no slot and no peer. It is looked for only after a refusal, so a first request costs no read: on the
//! usual path, the write of the record is what finds a repeat.

use std::{
    sync::Arc,
    task::{Context, Poll},
};

use futures_util::future::BoxFuture;
use tower::{Layer, Service};

use super::{Pipeline, Submission, follow::Follower};
use crate::error::CallError;

pub(super) struct RepeatLayer<'a>(pub(super) &'a Arc<Pipeline>);

impl<S> Layer<S> for RepeatLayer<'_> {
    type Service = Repeat<S>;

    fn layer(&self, inner: S) -> Self::Service {
        Repeat { pipeline: Arc::clone(self.0), inner }
    }
}

pub(super) struct Repeat<S> {
    pipeline: Arc<Pipeline>,
    inner: S,
}

impl<S> Service<Submission> for Repeat<S>
where
    S: Service<Submission, Response = Follower, Error = CallError, Future: Send + 'static>,
{
    type Response = Follower;
    type Error = CallError;
    type Future = BoxFuture<'static, Result<Follower, CallError>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), CallError>> {
        self.inner.poll_ready(context)
    }

    fn call(&mut self, submission: Submission) -> Self::Future {
        let Some(request_id) = submission.admitted.request_id.clone() else {
            return Box::pin(self.inner.call(submission));
        };
        let (tenant, request_sha256) = (submission.caller.tenant().clone(), submission.admitted.request_sha256.clone());
        let (pipeline, attempt) = (Arc::clone(&self.pipeline), self.inner.call(submission));
        Box::pin(async move {
            let refusal = match attempt.await {
                Ok(follower) => return Ok(follower),
                Err(refusal) => refusal,
            };
            let first = pipeline.store.by_request_id(&tenant, &request_id).await?.ok_or(refusal)?;
            pipeline.follow_first(first, &request_sha256)
        })
    }
}
