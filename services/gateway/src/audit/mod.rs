//! Audit.

pub(crate) fn start(_pipeline: &std::sync::Arc<crate::pipeline::Pipeline>) {}
