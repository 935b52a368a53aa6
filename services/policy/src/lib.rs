//! Judges Python source before it runs.
//!
//! A scan has three stages. `parse` makes a tree or says why it cannot. `resolver` walks the tree once, and works out
//! what names mean. Each file in `rules` then reads the resolver's findings, and never walks the tree itself.

mod cell;
mod judge;
mod name;
mod needs;
mod parse;
mod resolver;
mod rules;
mod scan;
mod service;
mod source;
mod violation;

use coilpen_proto::{
    MAX_INTERNAL_MESSAGE_BYTES,
    internal::{judge_service_server::JudgeServiceServer, policy_service_server::PolicyServiceServer},
};
use tonic::service::Routes;

pub use crate::{judge::JudgeConfig, scan::scan};

/// The routes of `PolicyService`, with no judge.
pub fn routes() -> Routes {
    scanning(service::Judged::Nothing)
}

/// Those, and the routes of `JudgeService`. The error says what is wrong with the configuration.
pub fn routes_with_judge(config: &JudgeConfig) -> Result<Routes, String> {
    let judge =
        JudgeServiceServer::new(judge::Judge::new(config)?).max_decoding_message_size(MAX_INTERNAL_MESSAGE_BYTES);
    let judged = if config.output { service::Judged::CodeAndOutput } else { service::Judged::Code };
    Ok(scanning(judged).add_service(judge))
}

fn scanning(judged: service::Judged) -> Routes {
    let server = PolicyServiceServer::new(service::Service::new(judged));
    Routes::new(server.max_decoding_message_size(MAX_INTERNAL_MESSAGE_BYTES))
}
