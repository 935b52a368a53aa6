//! Masks JSON token by token, so that it stays valid, and so that its depth and its other numbers do not matter.

use std::collections::HashMap;

use serde_json::Value;

use super::{MASK, pieces::Values, text};

pub(super) fn masked(values: &Values, json: &str) -> String {
    let (mut output, mut rest, mut keys) = (String::with_capacity(json.len()), json, Keys::default());
    while let Some(start) = rest.find(|it: char| it == '"' || it == '-' || it.is_ascii_digit()) {
        let (between, from_token) = rest.split_at(start);
        let (token, after) = from_token.split_at(token_length(from_token));
        let replacement = if token.starts_with('"') { string(values, token) } else { number(values, token) };
        output.push_str(between);
        match replacement {
            Some(key) if after.trim_start().starts_with(':') => output += &keys.distinct(token, key).to_string(),
            Some(text) => output += &Value::String(text).to_string(),
            None => output += token,
        }
        rest = after;
    }
    output + rest
}

fn token_length(json: &str) -> usize {
    if !json.starts_with('"') {
        return json.find(|it| !matches!(it, '0'..='9' | '-' | '+' | '.' | 'e' | 'E')).unwrap_or(json.len());
    }
    let mut is_escaped = true;
    let closes = |byte| {
        let closes = byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        closes
    };
    json.bytes().position(closes).map_or(json.len(), |at| at + 1)
}

fn string(values: &Values, token: &str) -> Option<String> {
    if !token.contains('\\') {
        return text::masked(values, token.trim_matches('"'));
    }
    match serde_json::from_str::<String>(token) {
        Ok(text) => text::masked(values, &text),
        // It holds half of a surrogate pair.
        Err(_) => text::masked(values, token).map(|_| MASK.to_owned()),
    }
}

/// A number that only happens to hold a value's digits stays a number.
fn number(values: &Values, token: &str) -> Option<String> {
    let whole = token.strip_suffix(".0").unwrap_or(token);
    [token, whole, whole.trim_start_matches('-')].iter().find_map(|it| text::masked(values, it).filter(|it| it == MASK))
}

/// Numbers the keys that masking makes alike, of which a parser would keep only one.
#[derive(Default)]
struct Keys<'a> {
    given: HashMap<&'a str, Value>,
    uses: HashMap<String, usize>,
}

impl<'a> Keys<'a> {
    fn distinct(&mut self, token: &'a str, masked: String) -> &Value {
        self.given.entry(token).or_insert_with(|| {
            match *self.uses.entry(masked.clone()).and_modify(|uses| *uses += 1).or_insert(1) {
                1 => masked.into(),
                nth => format!("{masked}{nth}").into(),
            }
        })
    }
}
