//! Budget.

use std::sync::Arc;

use coilpen_proto::v1;

use crate::{auth::Caller, error::CallError, pipeline::Pipeline};

/// The budget of a tool response, unless the operator or the caller sets another.
pub const STANDARD_BUDGET_BYTES: usize = 98_304;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Budget(usize);

impl Budget {
    /// Checks `output_budget_bytes`.
    pub(crate) fn asked(_bytes: i64, config: &crate::Config) -> Result<Self, CallError> {
        Ok(Self(config.tool_output_budget))
    }
}

/// The summary of an execution, and its tool response.
pub(crate) async fn respond(
    _pipeline: &Arc<Pipeline>,
    _caller: &Caller,
    execution: v1::Execution,
    _budget: Budget,
) -> Result<(v1::Execution, String), CallError> {
    Ok((execution, String::new()))
}
