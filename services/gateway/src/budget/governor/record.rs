//! `tool_output_truncation`: what was left out, and how to get it.

use serde_json::Value;

use super::Spill;

pub(super) const KEY: &str = "tool_output_truncation";

const SAVED: &str = "Large output is routinely saved to a file like this. It is not an error or a context limit, and \
    no data was lost. To read it, call file(action='read', file_path=full_output_ref, repo_id='apps', start_byte=0, \
    max_bytes=N), then go on from each continuation.next_start_byte.";
const NOT_SAVED: &str = "The output was too large to return whole, and saving it failed, so no spill file is \
    available. To see the rest, rerun the call with narrower parameters.";

/// How a payload was made to fit. Each but the first is a reason for the envelope.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Basis {
    ListsShortened,
    NotAnObject,
    ObjectIrreducible,
    RecordKeyInUse,
    SerializedKeyCollision,
    StructureUnwalkable,
}

impl Basis {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::ListsShortened => "lists_shortened",
            Self::NotAnObject => "not_an_object",
            Self::ObjectIrreducible => "object_irreducible",
            Self::RecordKeyInUse => "record_key_in_use",
            Self::SerializedKeyCollision => "serialized_key_collision",
            Self::StructureUnwalkable => "structure_unwalkable",
        }
    }
}

impl Spill<'_> {
    pub(super) fn reference(self) -> Value {
        match self {
            Self::Saved(path) => path.into(),
            Self::Failed => Value::Null,
        }
    }

    pub(super) fn guidance(self) -> Value {
        match self {
            Self::Saved(_) => SAVED.into(),
            Self::Failed => NOT_SAVED.into(),
        }
    }
}

pub(super) struct Record<'a> {
    pub(super) basis: Basis,
    pub(super) bytes_before: usize,
    pub(super) spill: Spill<'a>,
}

impl Record<'_> {
    /// The record as the last member of an object, with the comma before it.
    pub(super) fn member(&self, truncated_keys: &str, bytes_after: usize) -> String {
        let (measurements, reference, guidance) =
            (self.measurements(bytes_after), self.spill.reference(), self.spill.guidance());
        format!(
            ",\"{KEY}\":{{\"truncated\":true,{measurements},\"truncated_keys\":[{truncated_keys}],\
             \"full_output_ref\":{reference},\"agent_guidance\":{guidance}}}"
        )
    }

    /// The last line of a preview.
    pub(super) fn trailer(&self, bytes_after: usize) -> String {
        format!("\n[{KEY} {{{}}}]", self.measurements(bytes_after))
    }

    fn measurements(&self, bytes_after: usize) -> String {
        let (basis, bytes_before) = (self.basis.name(), self.bytes_before);
        format!(r#""truncation_basis":"{basis}","bytes_before":{bytes_before},"bytes_after":{bytes_after}"#)
    }
}

/// Writes a text that states its own length. A smaller number is never longer, so going down from `most` ends.
pub(super) fn stating_its_length(most: usize, write: impl Fn(usize) -> String) -> String {
    let mut stated = most;
    loop {
        let text = write(stated);
        if text.len() == stated {
            return text;
        }
        stated = text.len();
    }
}

/// A text as it is written between the quotes of a JSON string.
pub(super) fn escaped(text: &str) -> String {
    let quoted = Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

pub(super) fn digits(number: usize) -> usize {
    number.checked_ilog10().unwrap_or(0) as usize + 1
}
