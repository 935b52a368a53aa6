//! The files that come with a request to run code.

use std::collections::BTreeSet;

use coilpen_proto::v1;
use tonic::Code;

use crate::{
    error::{CallError, Field},
    tenancy::Allowance,
};

const FILES: Field = Field::Named("files", "INVALID_FILES");
const MAX_FILES: usize = 256;

/// Refuses whatever could not be written into any workspace.
pub(crate) fn check_inputs(files: &[v1::InputFile], allowance: &Allowance) -> Result<(), CallError> {
    if files.len() > MAX_FILES {
        return Err(FILES.invalid(format!("has {} entries, and the limit is {MAX_FILES}", files.len())));
    }
    let mut taken = BTreeSet::new();
    for (index, file) in files.iter().enumerate() {
        let location = file.location.clone().unwrap_or_default();
        location.check_writable().map_err(|problem| FILES.invalid(format!("has an entry ({index}) that {problem}")))?;
        let (shown, limit) = (location.display(), allowance.file_size_bytes);
        if file.data.len() as u64 > limit {
            let message = format!("{shown:?} is over the limit of {limit} bytes for one file");
            return Err(CallError::new(Code::OutOfRange, "FILE_TOO_LARGE", message));
        }
        if !taken.insert(format!("{shown}/")) {
            return Err(FILES.invalid(format!("names {shown:?} twice")));
        }
    }
    // Sorted, what is beneath a name comes straight after it.
    match taken.iter().zip(taken.iter().skip(1)).find(|(outer, inner)| inner.starts_with(*outer)) {
        Some((outer, _)) => {
            Err(FILES.invalid(format!("names {:?} both as a file and as a folder", outer.trim_end_matches('/'))))
        }
        None => Ok(()),
    }
}
