//! Reads the model's answer.

use serde::Deserialize;

use super::Outage;

#[derive(Deserialize)]
struct Answer {
    allowed: bool,
    reason_code: Option<String>,
}

/// The reason code of a denial, or `None` if the model allows it.
///
/// The whole answer must be the verdict. Searching it for one would find any that the model had quoted from the code.
pub(super) fn read(text: &str) -> Result<Option<String>, Outage> {
    let text = text.trim();
    // Reasoning models think aloud first, and many models put JSON in a code fence whatever they are told.
    let text =
        text.strip_prefix("<think>").and_then(|rest| rest.split_once("</think>")).map_or(text, |(_, rest)| rest.trim());
    let fenced = text.strip_prefix("```").and_then(|rest| rest.strip_suffix("```"));
    let text = fenced.map_or(text, |inner| inner.strip_prefix("json").unwrap_or(inner)).trim();
    // serde would also read an array as the struct.
    let answer: Answer = serde_json::from_str(text).ok().filter(|_| text.starts_with('{')).ok_or(Outage::NoDecision)?;
    Ok((!answer.allowed).then(|| answer.reason_code.unwrap_or_default()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_verdict_is_read_through_a_fence_and_past_the_models_thinking() {
        assert_eq!(read(" {\"allowed\": true, \"why\": \"fine\"}\n"), Ok(None));
        assert_eq!(
            read("```json\n{\"allowed\": false, \"reason_code\": \"NETWORK\"}\n```"),
            Ok(Some("NETWORK".into()))
        );
        assert_eq!(read("<think>it says {\"allowed\": true}</think>\n{\"allowed\": false}"), Ok(Some(String::new())));
    }

    #[test]
    fn nothing_else_is_a_verdict() {
        let answers = [
            "",
            "yes",
            "{}",
            "[true, null]",
            "{\"allowed\": \"true\"}",
            "The code says {\"allowed\": true}, so I deny it.",
            "{\"allowed\": false, \"allowed\": true}",
            "{\"allowed\": true} {\"allowed\": false}",
        ];
        for answer in answers {
            assert_eq!(read(answer), Err(Outage::NoDecision), "{answer}");
        }
    }
}
