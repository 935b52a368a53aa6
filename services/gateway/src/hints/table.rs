//! Reads and checks a table of hints.

use std::ops::Range;

use serde::Deserialize;
use toml::Spanned;

/// The room that an `Execution` keeps for advice. Every hint may apply at once.
const ADVICE_BYTES: usize = 16 << 10;
/// What a text takes in a message beyond its own bytes.
const FRAMING_BYTES: usize = 5;

/// What is wrong with a table, and where.
#[derive(Debug, thiserror::Error)]
#[error("line {line}: {problem}")]
pub struct TableError {
    line: usize,
    problem: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    #[serde(default)]
    hint: Vec<Hint>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Hint {
    pub(super) words: Vec<Spanned<String>>,
    pub(super) reminder: Spanned<String>,
    #[serde(default)]
    pub(super) tools: Vec<String>,
    #[serde(default)]
    pub(super) reference: String,
}

pub(super) fn parse(text: &str) -> Result<Vec<Hint>, TableError> {
    let at = |span: Range<usize>, problem: &str| TableError {
        line: text.bytes().take(span.start).filter(|&byte| byte == b'\n').count() + 1,
        problem: problem.to_owned(),
    };
    let table: Table = toml::from_str(text).map_err(|error| at(error.span().unwrap_or_default(), error.message()))?;

    let mut bytes = 0;
    for Hint { words, reminder, tools, reference } in &table.hint {
        if let Some(phrase) = words.iter().find(|phrase| !is_phrase(phrase.get_ref())) {
            let problem = "is not a word or a phrase; use letters and digits, with any of ` -_./` between them";
            return Err(at(phrase.span(), &format!("{:?} {problem}", phrase.get_ref())));
        }
        if words.is_empty() {
            return Err(at(reminder.span(), "this reminder has no `words` to set it off"));
        }
        if reminder.get_ref().trim().is_empty() {
            return Err(at(reminder.span(), "`reminder` is empty"));
        }
        let texts = [reminder.get_ref(), reference].into_iter().chain(tools);
        bytes += texts.map(|text| text.len() + FRAMING_BYTES).sum::<usize>();
        if bytes > ADVICE_BYTES {
            let problem = format!("with this hint the advice is over the limit of {} KiB in all", ADVICE_BYTES >> 10);
            return Err(at(reminder.span(), &problem));
        }
    }
    Ok(table.hint)
}

/// Matching ignores punctuation, so `c++` or `aws*` would not mean what its author thought.
fn is_phrase(text: &str) -> bool {
    let text = text.trim();
    text.starts_with(char::is_alphanumeric)
        && text.ends_with(char::is_alphanumeric)
        && text.chars().all(|character| character.is_alphanumeric() || " -_./".contains(character))
}
