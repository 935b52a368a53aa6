//! Repositories.

pub(crate) struct Repos {}

impl Repos {
    pub fn new(_config: &crate::Config) -> Self {
        Self {}
    }
}

pub(crate) fn serve(routes: tonic::service::Routes, _shared: &std::sync::Arc<crate::Shared>) -> tonic::service::Routes {
    routes
}
