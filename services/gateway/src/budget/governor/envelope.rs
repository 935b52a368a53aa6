//! The fallback: the start of the payload as text, inside an object that says so.

use serde_json::Value;

use super::{
    Budget, Spill,
    record::{Basis, Record, escaped, stating_its_length},
};

pub(super) fn wrap(payload: &str, budget: Budget, spill: Spill, basis: Basis) -> String {
    let record = Record { basis, bytes_before: payload.len(), spill };
    let (reference, guidance, bucket) = (spill.reference(), spill.guidance(), Value::from(budget.bucket));
    let (bytes_in, budget_bytes) = (payload.len(), budget.bytes);
    let envelope = |preview: &str, bytes_out: usize| {
        let record = record.member("", bytes_out);
        format!(
            "{{\"tool_output_capped\":true,\"preview\":\"{preview}\",\"truncation_info\":{{\"bucket\":{bucket},\
             \"bytes_in\":{bytes_in},\"bytes_out\":{bytes_out},\"budget_bytes\":{budget_bytes},\
             \"spill_path\":{reference}}},\"full_output_ref\":{reference},\"agent_guidance\":{guidance}{record}}}"
        )
    };

    let room = budget_bytes.saturating_sub(envelope("", budget_bytes).len());
    let beside_trailer = room.checked_sub(escaped(&record.trailer(budget_bytes)).len());
    let head = escaped(head(payload, beside_trailer.unwrap_or(room)));
    stating_its_length(budget_bytes, |bytes_out| match beside_trailer {
        Some(_) => envelope(&format!("{head}{}", escaped(&record.trailer(bytes_out))), bytes_out),
        None => envelope(&head, bytes_out),
    })
}

/// The longest start of a text that takes at most `room` bytes once it is escaped.
fn head(text: &str, room: usize) -> &str {
    let mut taken = 0;
    let too_far = text.bytes().position(|byte| {
        taken += match byte {
            b'"' | b'\\' | b'\x08' | b'\x0c' | b'\n' | b'\r' | b'\t' => r"\n".len(),
            ..b' ' => r"\u0000".len(),
            _ => 1,
        };
        taken > room
    });
    &text[..text.floor_char_boundary(too_far.unwrap_or(text.len()))]
}
