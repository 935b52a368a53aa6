//! The release gate, as it applies to artifacts.
//!
//! What an execution writes while its output awaits the judge is stored apart, where only it can see. The verdict is
//! applied before the next use of its tenant's artifacts, and before retention removes records.

use coilpen_store::{Record, Store, StoreError, TenantId};

use crate::release::is_held;

/// Releases or deletes the held artifacts of every execution that has ended, within one tenant or all.
pub(crate) async fn settle(store: &Store, tenant: Option<&TenantId>) -> Result<(), StoreError> {
    for (tenant, id) in store.artifact_holders(tenant).await? {
        match store.execution(&tenant, &id).await? {
            Some(record) if !record.is_finished() => {}
            Some(record) if !is_held(&record)? => store.release_artifacts(&tenant, &id).await?,
            _ => store.withhold_artifacts(&tenant, &id).await?,
        }
    }
    Ok(())
}

/// The name and the text of each artifact that an execution wrote. It stops only once they come to `most` bytes.
pub(crate) async fn for_the_judge(
    store: &Store,
    record: &Record,
    most: usize,
) -> Result<Vec<(String, String)>, StoreError> {
    let (mut texts, mut room) = (Vec::new(), most);
    for version in store.submit_artifacts(&record.tenant, &record.id).await? {
        if room == 0 {
            break;
        }
        let end = (room as u64).min(version.artifact.size_bytes as u64);
        let Some(bytes) = store.read_artifact(&version, 0..end).await? else { continue };
        let name = format!("{} ({})", version.artifact.path, version.artifact.content_type);
        room = room.saturating_sub(name.len() + bytes.len());
        texts.push((name, legible(&bytes)));
    }
    Ok(texts)
}

/// Text of the same length, so that a binary file counts against the judge's limit for what it is.
fn legible(bytes: &[u8]) -> String {
    bytes.utf8_chunks().flat_map(|chunk| [chunk.valid(), &"???"[..chunk.invalid().len()]]).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_judge_reads_the_text_within_binary_data() {
        assert_eq!(super::legible(b"\x89PNG caf\xc3\xa9\xf0\x9f\x98"), "?PNG café???");
    }
}
