//! The SDK's API.

use std::sync::Arc;

use tonic::service::Routes;

use crate::{auth::Tokens, pipeline::Pipeline};

/// Adds the API that the SDK calls from outside a sandbox.
pub(crate) fn serve(routes: Routes, _tokens: &Arc<Tokens>, _pipeline: &Arc<Pipeline>) -> Routes {
    routes
}

/// Starts answering the calls that sandboxes make.
pub(crate) fn start(_pipeline: &Arc<Pipeline>) {}
