//! Retention.

/// How long things are kept.
#[derive(Clone, Debug, Default)]
pub struct Retention {}

pub(crate) fn start(_pipeline: &std::sync::Arc<crate::pipeline::Pipeline>) {}
