//! Retention.

/// How long things are kept.
#[derive(Clone, Debug, Default)]
pub struct Retention {}

pub(crate) fn start(_pipeline: &std::sync::Arc<crate::pipeline::Pipeline>) {}

pub(crate) async fn remove_thread(_: &crate::pipeline::Pipeline, _: &coilpen_store::TenantId, _: &coilpen_store::Labels) -> Result<(), crate::error::CallError> {
    Ok(())
}
