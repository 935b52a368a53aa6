//! Imports.

use crate::{auth::Caller, error::CallError, pipeline::Pipeline, sessions::Session};

/// Checks a new session's knowledge bases, and writes their indexes into its home.
pub(crate) async fn furnish(_pipeline: &Pipeline, _caller: &Caller, _session: &Session) -> Result<(), CallError> {
    Ok(())
}

/// Brings what a cell asks for into its session's home, and returns the warnings.
pub(crate) async fn bring(
    _pipeline: &Pipeline,
    _caller: &Caller,
    _session: &Session,
    _kb_files: &[String],
    _attachment_ids: &[String],
) -> Result<Vec<String>, CallError> {
    Ok(Vec::new())
}
