//! A rule's finding, and the bounded form in which a caller sees it.

use std::collections::HashSet;

use coilpen_proto::v1::SafetyGuidance;

use crate::source::Source;

pub const MOST_VIOLATIONS: usize = 100;
const MOST_CODE_CHARACTERS: usize = 200;
const MOST_REASON_CHARACTERS: usize = 400;

pub struct Violation {
    pub rule: &'static str,
    pub place: Place,
    pub reason: String,
    pub next_steps: &'static [&'static str],
}

/// Ordered as things happen: `libraries` are imported before the code runs.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    /// The index of an entry of `libraries`.
    Library(usize),
    /// A byte offset into the source.
    Code(usize),
}

/// The first violations, in source order. A line that repeats one fault has it listed once.
pub fn report(mut violations: Vec<Violation>, source: &Source, libraries: &[String]) -> Vec<SafetyGuidance> {
    violations.sort_by_key(|violation| violation.place);
    let mut seen = HashSet::new();
    let distinct = violations.iter().filter(|violation| match violation.place {
        Place::Library(_) => true,
        Place::Code(offset) => seen.insert((source.line_number(offset), &violation.reason)),
    });
    distinct.take(MOST_VIOLATIONS).map(|violation| violation.guidance(source, libraries)).collect()
}

impl Violation {
    fn guidance(&self, source: &Source, libraries: &[String]) -> SafetyGuidance {
        let (matched_line, matched_column, matched_code) = match self.place {
            Place::Library(index) => (0, 0, excerpt("", &libraries[index], MOST_CODE_CHARACTERS)),
            Place::Code(offset) => {
                let (before, after) = source.split_line(offset);
                let column = i32::try_from(before.chars().count() + 1).unwrap_or(i32::MAX);
                (source.line_number(offset), column, excerpt(before, after, MOST_CODE_CHARACTERS).trim().to_owned())
            }
        };
        SafetyGuidance {
            blocked_rule: self.rule.to_owned(),
            judge_reason_code: String::new(),
            matched_code,
            matched_line,
            matched_column,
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
