//! missions.

use std::sync::Arc;

use tonic::service::Routes;

use crate::{auth::Tokens, pipeline::Pipeline};

pub(crate) fn serve(routes: Routes, _tokens: &Arc<Tokens>, _pipeline: &Arc<Pipeline>) -> Routes {
    routes
}
