//! What documents and their fields may be called, and where they go in a session's home.

use std::collections::BTreeMap;

use coilpen_proto::location::STAGED_RUNNER;
use serde_json::value::RawValue;

use crate::error::{CallError, Field};

pub(crate) const BASES_FOLDER: &str = "kb";
pub(crate) const RECORD_FOLDER: &str = ".aster";
pub(crate) const INDEX: &str = "extracted_data.json";
pub(crate) const COMPANION_SUFFIX: &str = ".md";
/// The members that an index has for every file: its id, its name and the time of its upload.
pub(crate) const OWN_FIELDS: [&str; 3] = ["fileId", "fileName", "uploadDate"];

const NAME: Field = Field::Named("name", "INVALID_NAME");
const FIELDS: Field = Field::Named("fields_json", "INVALID_FIELDS");
const MAX_BASE_NAME_BYTES: usize = 64;
/// A companion's name must fit a file system too.
const MAX_FILE_NAME_BYTES: usize = 255 - COMPANION_SUFFIX.len();
/// A full page of files must fit a response.
const MAX_FIELDS_BYTES: usize = 8 << 10;

/// Values are kept as they were written, so that a long number loses no digit.
pub(crate) type Fields = BTreeMap<String, Box<RawValue>>;

/// Whether it could be a base's name or id. Either is safe as the name of a folder.
pub(crate) fn could_name_a_base(text: &str) -> bool {
    text.len() <= MAX_BASE_NAME_BYTES
        && text.starts_with(|first: char| first.is_ascii_alphanumeric())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
}

pub(super) fn check_base_name(name: &str) -> Result<(), CallError> {
    if could_name_a_base(name) {
        return Ok(());
    }
    Err(NAME.invalid(format!(
        "must be 1 to {MAX_BASE_NAME_BYTES} ASCII letters, digits, '.', '_' or '-', and begin with a letter or a digit"
    )))
}

fn check_name(name: &str, reserved: &[&str]) -> Result<(), CallError> {
    let problem = if matches!(name, "" | "." | "..") {
        "must be the name of a file".to_owned()
    } else if name.len() > MAX_FILE_NAME_BYTES {
        format!("has {} bytes, and the limit is {MAX_FILE_NAME_BYTES}", name.len())
    } else if let Some(character) = name.chars().find(|&it| it.is_control() || it == '/' || it == '\\') {
        format!("cannot contain {character:?}")
    } else if reserved.contains(&name) {
        format!("cannot be {name:?}, which Coilpen writes into sessions itself")
    } else {
        return Ok(());
    };
    Err(NAME.invalid(problem))
}

pub(super) fn check_file_name(name: &str) -> Result<(), CallError> {
    check_name(name, &[INDEX])
}

pub(super) fn check_attachment_name(name: &str) -> Result<(), CallError> {
    check_name(name, &[BASES_FOLDER, RECORD_FOLDER, STAGED_RUNNER])
}

pub(crate) fn parse_fields(json: &str) -> Result<Fields, CallError> {
    if json.len() > MAX_FIELDS_BYTES {
        return Err(FIELDS.invalid(format!("has {} bytes, and the limit is {MAX_FIELDS_BYTES}", json.len())));
    }
    let fields: Fields =
        serde_json::from_str(json).map_err(|error| FIELDS.invalid(format!("must be a JSON object: {error}")))?;
    match OWN_FIELDS.iter().find(|&&own| fields.contains_key(own)) {
        Some(own) => Err(FIELDS.invalid(format!("cannot have {own:?}, which the index fills in itself"))),
        None => Ok(fields),
    }
}

pub(crate) fn path_in_base(folder: &str, name: &str) -> String {
    format!("{BASES_FOLDER}/{folder}/{name}")
}
