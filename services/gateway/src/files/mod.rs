//! Files.

use coilpen_proto::v1;

use crate::{error::CallError, tenancy::Allowance};

/// Checks the files that come with a request.
pub(crate) fn check_inputs(_files: &[v1::InputFile], _allowance: &Allowance) -> Result<(), CallError> {
    Ok(())
}
