//! `extracted_data.json`: what a base holds, for code to filter before it asks for files.

use coilpen_store::{Document, Index};
use serde_json::value::to_raw_value;

use super::home::{Home, timestamp, unwritable};
use crate::{
    error::CallError,
    knowledge::{
        MOST_FILES_IN_A_BASE,
        names::{self, Fields},
    },
};

pub(super) fn path(index: &Index) -> String {
    names::path_in_base(&index.folder, names::INDEX)
}

/// The revision was read before the files are, so a change between the two is only written twice.
pub(super) async fn write(home: &Home<'_>, index: &Index) -> Result<(), CallError> {
    let files = home.store.documents(home.tenant, &index.base_id, ("", ""), MOST_FILES_IN_A_BASE).await?;
    home.write_list(&path(index), files, entry).await?;
    Ok(home.store.note_index(home.session, index).await?)
}

fn entry(file: Document) -> Result<Fields, CallError> {
    let mut fields = names::parse_fields(&file.fields_json)?;
    let own = [to_raw_value(&file.id), to_raw_value(&file.name), to_raw_value(&timestamp(file.create_time))];
    for (name, value) in names::OWN_FIELDS.into_iter().zip(own) {
        fields.insert(name.to_owned(), value.map_err(unwritable)?);
    }
    Ok(fields)
}
