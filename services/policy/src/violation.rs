//! A rule's finding, and the bounded form in which a caller sees it.

use coilpen_proto::v1::SafetyGuidance;

use crate::source::Source;

const MOST_CODE_CHARACTERS: usize = 200;
const MOST_REASON_CHARACTERS: usize = 400;

pub struct Violation {
    pub rule: &'static str,
    pub place: Place,
    pub reason: String,
    pub next_steps: &'static [&'static str],
}

pub enum Place {
    /// An entry of `libraries`.
    Library(String),
    /// A byte offset into the source.
    Code(usize),
}

impl Place {
    pub fn offset(&self) -> Option<usize> {
        match self {
            Self::Library(_) => None,
            Self::Code(offset) => Some(*offset),
        }
    }
}

impl Violation {
    pub fn into_guidance(self, source: &Source) -> SafetyGuidance {
        let (matched_line, matched_code) = match &self.place {
            Place::Library(entry) => (0, excerpt("", entry, MOST_CODE_CHARACTERS)),
            Place::Code(offset) => {
                let (before, after) = source.split_line(*offset);
                (source.line_number(*offset), excerpt(before, after, MOST_CODE_CHARACTERS).trim().to_owned())
            }
        };
        SafetyGuidance {
            blocked_rule: self.rule.to_owned(),
            matched_code,
            matched_line,
            next_steps: self.next_steps.iter().map(|&step| step.to_owned()).collect(),
            reason: excerpt("", &self.reason, MOST_REASON_CHARACTERS),
        }
    }
}

/// At most `most` characters from around the point where `before` meets `after`, with `…` at each cut.
fn excerpt(before: &str, after: &str, most: usize) -> String {
    let leading = most - after.chars().take(most / 2).count();
    let start = before.char_indices().rev().take(leading).last().map_or(before.len(), |(offset, _)| offset);
    let mut letters = before[start..].chars().chain(after.chars());
    let mut text = String::from(if start > 0 { "…" } else { "" });
    // A control character could drive a terminal, and PostgreSQL stores no NUL.
    let printable = |letter: char| if letter.is_control() && letter != '\t' { '\u{fffd}' } else { letter };
    text.extend(letters.by_ref().take(most).map(printable));
    text.extend(letters.next().map(|_| '…'));
    text
}
