//! Judges Python source before it runs.
//!
//! A scan has three stages. `parse` makes a tree or says why it cannot. `resolver` walks the tree once, and works out
//! what names mean. Each file in `rules` then reads the resolver's findings, and never walks the tree itself.

mod name;
mod needs;
mod parse;
mod resolver;
mod rules;
mod scan;
mod service;
mod source;
mod violation;

use coilpen_proto::{MAX_INTERNAL_MESSAGE_BYTES, internal::policy_service_server::PolicyServiceServer};
use tonic::service::Routes;

pub use crate::scan::scan;

/// The routes of `PolicyService`.
pub fn routes() -> Routes {
    let server = PolicyServiceServer::new(service::Service::new());
    Routes::new(server.max_decoding_message_size(MAX_INTERNAL_MESSAGE_BYTES))
}
