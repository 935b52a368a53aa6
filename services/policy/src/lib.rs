//! Judges Python source before it runs.

use tonic::service::Routes;

/// The routes of `PolicyService`.
pub fn routes() -> Routes {
    Routes::default()
}
