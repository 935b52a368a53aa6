//! The SDK.

use bytes::Bytes;
use http::{Request, Response};
use http_body_util::Full;

use crate::{job::Job, notes::Notes};

/// The reserved name that the proxy hands to [`Relay::answer`].
pub(crate) const HOST: &str = "genesis.coilpen.internal";

#[derive(Default)]
pub(crate) struct Relay {}

/// The environment variables that lead a sandbox's SDK to its API.
pub(crate) fn variables(_job: &Job) -> Vec<(&'static str, String)> {
    Vec::new()
}

impl Relay {
    /// Answers a request that a sandbox sent to [`HOST`].
    pub async fn answer(
        &self,
        _request: Request<hyper::body::Incoming>,
        _job: &Job,
        _notes: &Notes,
    ) -> Response<Full<Bytes>> {
        Response::default()
    }
}

pub(crate) fn serve(routes: tonic::service::Routes, _shared: &std::sync::Arc<crate::Shared>) -> tonic::service::Routes {
    routes
}
