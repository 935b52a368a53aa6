//! Middleware that ends an open call when its token is revoked or expires.

use std::{
    pin::Pin,
    task::{Context, Poll},
};

use bytes::Bytes;
use futures_util::{FutureExt, future::BoxFuture};
use http::{Request, Response};
use http_body::Frame;
use tonic::{Status, body::Body, server::NamedService};
use tower::{Layer, Service};

use super::tokens::Validity;
use crate::error::CallError;

pub(crate) struct CutOffLayer;

impl<S> Layer<S> for CutOffLayer {
    type Service = CutOff<S>;

    fn layer(&self, inner: S) -> Self::Service {
        CutOff(inner)
    }
}

#[derive(Clone)]
pub(crate) struct CutOff<S>(S);

impl<S: NamedService> NamedService for CutOff<S> {
    const NAME: &'static str = S::NAME;
}

impl<S> Service<Request<Body>> for CutOff<S>
where
    S: Service<Request<Body>, Response = Response<Body>, Future: Send + 'static>,
{
    type Response = Response<Body>;
    type Error = S::Error;
    type Future = BoxFuture<'static, Result<Response<Body>, S::Error>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.0.poll_ready(context)
    }

    fn call(&mut self, mut request: Request<Body>) -> Self::Future {
        let Some(validity) = request.extensions_mut().remove::<Validity>() else {
            return Box::pin(async { Ok(Status::from(CallError::TokenMissing).into_http()) });
        };
        let call = self.0.call(request);
        Box::pin(async move {
            let response = tokio::select! {
                biased;
                response = call => response?,
                () = validity.ended() => return Ok(Status::from(CallError::TokenInvalid).into_http()),
            };
            let ended = async move { validity.ended().await }.boxed();
            Ok(response.map(|body| Body::new(WhileValid { body, ended: Some(ended), has_begun: false })))
        })
    }
}

struct WhileValid {
    body: Body,
    /// `None` once the validity has ended.
    ended: Option<BoxFuture<'static, ()>>,
    has_begun: bool,
}

impl http_body::Body for WhileValid {
    type Data = Bytes;
    type Error = Status;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, Status>>> {
        self.ended.take_if(|ended| ended.poll_unpin(context).is_ready());
        let next = Pin::new(&mut self.body).poll_frame(context);
        // A unary answer is one frame and its trailers. It goes out whole, or a token could not revoke itself.
        let goes_on = match &next {
            Poll::Ready(Some(Ok(frame))) if frame.is_data() => std::mem::replace(&mut self.has_begun, true),
            Poll::Ready(_) => false,
            Poll::Pending => true,
        };
        if !goes_on || self.ended.is_some() {
            return next;
        }
        self.body = Body::empty();
        let mut trailers = http::HeaderMap::new();
        let written = Status::from(CallError::TokenInvalid).add_header(&mut trailers);
        Poll::Ready(Some(written.map(|()| Frame::trailers(trailers))))
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }
}
