//! Reads reports of progress, and bounds how many an execution may make.

use coilpen_proto::{time, v1::ProgressEvent};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::refusal::Refusal;

pub(super) const MAX_REPORT_BYTES: usize = 64 << 10;
const MOST_BYTES: usize = 1 << 20;
const MOST_REPORTS: usize = 5000;
/// Each type, and whether it tells of an outcome.
const TYPES: [(&str, bool); 5] =
    [("message", false), ("update", false), ("complete", true), ("fail", true), ("artifact", true)];

#[derive(Deserialize)]
struct Report {
    r#type: String,
    #[serde(default)]
    message: String,
    #[serde(default)]
    step: String,
    data: Option<Box<RawValue>>,
}

/// What one execution has reported so far.
#[derive(Default)]
pub(super) struct Tally {
    reports: usize,
    bytes: usize,
}

pub(super) fn over_the_limit() -> String {
    format!(
        "this execution has reached its limit of about {MOST_REPORTS} progress reports or {} MiB, so further ones \
         are dropped; report less often",
        MOST_BYTES >> 20
    )
}

impl Tally {
    /// The event for a request's body, or `None` if there is no room for it.
    pub fn admit(&mut self, body: &[u8]) -> Result<Option<ProgressEvent>, Refusal> {
        let Report { r#type, message, step, data } =
            serde_json::from_slice(body).map_err(|error| Refusal::Invalid(error.to_string()))?;
        let Some(&(_, is_outcome)) = TYPES.iter().find(|(name, _)| *name == r#type) else {
            return Err(Refusal::Invalid("type must be message, update, complete, fail or artifact".into()));
        };
        let data_json = data.map(|data| data.get().to_owned()).unwrap_or_default();
        if !data_json.is_empty() && !data_json.starts_with('{') {
            return Err(Refusal::Invalid("data must be an object".into()));
        }
        // The last tenth is kept for outcomes, so that a chatty loop cannot crowd out how the work ended.
        let share = |most: usize| if is_outcome { most } else { most - most / 10 };
        if self.reports >= share(MOST_REPORTS) || self.bytes + body.len() > share(MOST_BYTES) {
            return Ok(None);
        }
        self.reports += 1;
        self.bytes += body.len();
        Ok(Some(ProgressEvent { r#type, message, step, data_json, create_time: Some(time::now()) }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_is_cut_off_by_count_or_by_size_and_leaves_room_for_the_outcome() {
        for (text, admitted) in [(String::new(), 4500), ("x".repeat(60_000), 15)] {
            let (mut tally, body) = (Tally::default(), format!(r#"{{"type": "update", "message": "{text}"}}"#));
            assert_eq!(std::iter::from_fn(|| tally.admit(body.as_bytes()).unwrap()).count(), admitted);
            assert!(tally.admit(br#"{"type": "fail"}"#).unwrap().is_some());
        }
    }

    #[test]
    fn a_malformed_report_is_refused() {
        for body in ["", r#"{"type": "other"}"#, r#"{"type": "fail", "data": [1]}"#, r#"{"type": "fail", "step": 1}"#] {
            assert!(matches!(Tally::default().admit(body.as_bytes()), Err(Refusal::Invalid(_))), "{body}");
        }
    }
}
