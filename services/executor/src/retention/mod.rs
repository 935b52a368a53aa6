//! Retention.

pub(crate) fn serve(routes: tonic::service::Routes, _shared: &std::sync::Arc<crate::Shared>) -> tonic::service::Routes {
    routes
}
