//! One client type for a service in this process and for one across the network.

use std::{
    fmt,
    task::{Context, Poll},
};

use tonic::{Status, body::Body, service::Routes, transport::Channel};
use tower::{Service, ServiceExt, util::BoxCloneSyncService};

type Inner = BoxCloneSyncService<http::Request<Body>, http::Response<Body>, Status>;

/// The way to a service. Pass it to any generated client's `new`.
#[derive(Clone)]
pub struct Link(Inner);

impl Link {
    /// Reaches services in this process. Messages are still encoded and decoded, and only the socket is skipped.
    ///
    /// A handler runs inside its caller's future, so it is dropped when the caller is, just as a remote one is when
    /// its connection breaks.
    pub fn in_process(routes: Routes) -> Self {
        let routes = ServiceExt::<http::Request<Body>>::map_err(routes.prepare(), |never| match never {});
        Self(Inner::new(routes))
    }

    /// Reaches services over a connection.
    pub fn remote(channel: Channel) -> Self {
        Self(Inner::new(channel.map_err(|error| Status::from_error(Box::new(error)))))
    }
}

impl Service<http::Request<Body>> for Link {
    type Response = http::Response<Body>;
    type Error = Status;
    type Future = <Inner as Service<http::Request<Body>>>::Future;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), Status>> {
        self.0.poll_ready(context)
    }

    fn call(&mut self, request: http::Request<Body>) -> Self::Future {
        self.0.call(request)
    }
}

impl fmt::Debug for Link {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Link")
    }
}
