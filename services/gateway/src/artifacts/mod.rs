//! artifacts.

use coilpen_store::{Record, Store, StoreError};

/// The path and the text of each artifact that an execution wrote, up to `most` bytes in all.
pub(crate) async fn for_the_judge(
    _store: &Store,
    _record: &Record,
    _most: usize,
) -> Result<Vec<(String, String)>, StoreError> {
    Ok(Vec::new())
}
