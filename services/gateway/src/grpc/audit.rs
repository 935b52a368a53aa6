//! Audit.

use std::sync::Arc;

use coilpen_store::Store;
use tonic::service::Routes;

use crate::{Config, auth::Tokens};

pub(crate) fn serve(routes: Routes, _tokens: &Arc<Tokens>, _config: &Config, _store: &Store) -> Routes {
    routes
}
