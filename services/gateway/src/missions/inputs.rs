//! Checks a mission's inputs against its blueprint. Values stay text, so that no number is rounded.

use std::collections::BTreeMap;

use coilpen_proto::v1::BlueprintInput;
use serde_json::value::RawValue;

use crate::{
    error::{CallError, Field},
    pipeline::json_depth,
};

const INPUTS: Field = Field::Named("inputs_json", "INVALID_INPUTS");
const MAX_BYTES: usize = 64 << 10;
const MAX_DEPTH: usize = 100;
const TYPES: [&str; 6] = ["string", "integer", "number", "boolean", "array", "object"];

/// The error ends a sentence about the input.
pub(super) fn check_declaration(input: &BlueprintInput) -> Result<(), String> {
    if !input.r#type.is_empty() && !TYPES.contains(&input.r#type.as_str()) {
        return Err(format!("has the type {:?}; the types are {}", input.r#type, TYPES.join(", ")));
    }
    if input.default_json.is_empty() {
        return Ok(());
    }
    let default = serde_json::from_str(&input.default_json).map_err(|error| format!("is not valid JSON: {error}"));
    default.and_then(|value| check_value(input, value)).map_err(|problem| format!("has a default that {problem}"))
}

fn check_value(input: &BlueprintInput, value: &RawValue) -> Result<(), String> {
    let (text, wanted) = (value.get(), input.r#type.as_str());
    let found = match text.bytes().next() {
        Some(b'"') => "string",
        Some(b't' | b'f') => "boolean",
        Some(b'[') => "array",
        Some(b'{') => "object",
        Some(b'n') => "null",
        _ if text.contains(['.', 'e', 'E']) => "number",
        _ => "integer",
    };
    if !(wanted.is_empty() || wanted == found || (wanted, found) == ("number", "integer")) {
        return Err(format!("has the type {found}, and must have the type {wanted}"));
    }
    if json_depth(text) > MAX_DEPTH {
        return Err(format!("is nested more than {MAX_DEPTH} levels deep"));
    }
    Ok(())
}

/// A JSON object with every declared input.
pub(super) fn complete(declared: &[BlueprintInput], json: &str) -> Result<String, CallError> {
    if json.len() > MAX_BYTES {
        return Err(INPUTS.invalid(format!("has {} bytes, and the limit is {} KiB", json.len(), MAX_BYTES >> 10)));
    }
    let not_json = |error| INPUTS.invalid(format!("must be a JSON object, with a member for each input: {error}"));
    let mut given: BTreeMap<String, &RawValue> =
        serde_json::from_str(if json.is_empty() { "{}" } else { json }).map_err(not_json)?;
    if let Some(unknown) = given.keys().find(|name| declared.iter().all(|input| input.name != **name)) {
        let names: Vec<_> = declared.iter().map(|input| &input.name).collect();
        return Err(INPUTS.invalid(format!("has {unknown:?}, and the blueprint's inputs are {names:?}")));
    }
    for input in declared {
        let name = &input.name;
        let value = match given.get(name) {
            Some(&value) => value,
            None if input.default_json.is_empty() => {
                return Err(INPUTS.invalid(format!("lacks the input {name:?}, which has no default")));
            }
            None => serde_json::from_str(&input.default_json).map_err(not_json)?,
        };
        check_value(input, value).map_err(|problem| INPUTS.invalid(format!("has {name:?}, which {problem}")))?;
        given.insert(name.clone(), value);
    }
    serde_json::to_string(&given).map_err(not_json)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn declared() -> Vec<BlueprintInput> {
        let input = |name: &str, r#type: &str, default_json: &str| BlueprintInput {
            name: name.into(),
            r#type: r#type.into(),
            default_json: default_json.into(),
            ..Default::default()
        };
        vec![input("rows", "integer", ""), input("share", "number", " 0.10 "), input("note", "", "null")]
    }

    #[test]
    fn defaults_are_filled_in_and_numbers_stay_as_written() {
        let completed = complete(&declared(), r#"{"rows": 123456789012345678901234567890}"#).unwrap();
        assert_eq!(completed, r#"{"note":null,"rows":123456789012345678901234567890,"share":0.10}"#);
    }

    #[test]
    fn a_missing_unknown_or_mistyped_input_is_named() {
        let deep = format!(r#"{{"rows": 1, "note": {}{}}}"#, "[".repeat(101), "]".repeat(101));
        for (json, words) in [
            ("", "lacks the input \"rows\""),
            (r#"{"rows": 1, "row": 2}"#, "has \"row\","),
            (r#"{"rows": 1.5}"#, "must have the type integer"),
            (r#"{"rows": 1, "share": "1"}"#, "has the type string"),
            ("[1]", "must be a JSON object"),
            (&deep, "levels deep"),
        ] {
            let message = complete(&declared(), json).unwrap_err().to_string();
            assert!(message.contains(words), "{message}");
        }
    }
}
