//! The room that each part of a response has.
//!
//! Two streams of 200,000 four-byte characters and two inline JSON texts take 3,697,182 of gRPC's 4,194,304 bytes.
//! `WHOLE` shares out 420 KiB of the rest, and advice has 16. Two hundred summaries of `BRIEF` size fit as well.

use prost::Message;

pub(crate) const TRUNCATED: &str = "... [truncated]";
pub(crate) const STREAM_CHARS: usize = 200_000;
pub(crate) const INLINE_JSON_BYTES: usize = 1 << 20;

/// An exception's class, a rule's id, a variable's name.
pub(crate) const NAME_BYTES: usize = 256;
/// A reason, a warning, a next step, a piece of matched code.
pub(crate) const SENTENCE_BYTES: usize = 2 << 10;

/// Bytes for each part of an outcome.
pub(super) struct Room {
    pub(super) message: usize,
    pub(super) traceback: usize,
    pub(super) next_steps: usize,
    pub(super) warnings: usize,
    pub(super) metrics: usize,
}

pub(super) const WHOLE: Room =
    Room { message: 64 << 10, traceback: 128 << 10, next_steps: 8 << 10, warnings: 32 << 10, metrics: 4 << 10 };
pub(super) const BRIEF: Room =
    Room { message: 1 << 10, traceback: 0, next_steps: 4 << 10, warnings: 4 << 10, metrics: 4 << 10 };
pub(super) const SKIPPED_VARIABLES_BYTES: usize = 64 << 10;
/// The first violation is shown twice, which takes up to 13 KiB more.
pub(crate) const VIOLATIONS_BYTES: usize = 96 << 10;

/// Keeps the start of a text that is over `bytes` long, and marks the cut.
pub(crate) fn cut(mut text: String, bytes: usize) -> String {
    if text.len() > bytes {
        text.truncate(text.floor_char_boundary(bytes.saturating_sub(TRUNCATED.len())));
        text.push_str(TRUNCATED);
    }
    text
}

/// Keeps both ends, since a traceback starts with the user's line and ends with the fault.
pub(super) fn cut_middle(text: String, bytes: usize) -> String {
    if text.len() <= bytes {
        return text;
    }
    let half = bytes.saturating_sub(TRUNCATED.len() + 2) / 2;
    let (head, tail) = (text.floor_char_boundary(half), text.ceil_char_boundary(text.len() - half));
    format!("{}\n{TRUNCATED}\n{}", &text[..head], &text[tail..])
}

pub(super) fn size_in_list(item: &impl Message) -> usize {
    const TAG_AND_LENGTH: usize = 5;
    item.encoded_len() + TAG_AND_LENGTH
}

/// The leading items that fit in `bytes` when encoded as a repeated field.
pub(crate) fn leading<M: Message>(items: impl IntoIterator<Item = M>, mut bytes: usize) -> Vec<M> {
    let mut fits = |item: &M| bytes.checked_sub(size_in_list(item)).map(|left| bytes = left).is_some();
    items.into_iter().take_while(|item| fits(item)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cut_never_splits_a_character_or_exceeds_its_room() {
        for room in 20..60 {
            for shorten in [cut, cut_middle] {
                let shortened = shorten("aé€😀".repeat(10), room);
                assert!(shortened.len() <= room && shortened.contains(TRUNCATED), "{shortened:?} in {room}");
            }
        }
    }

    #[test]
    fn a_long_traceback_keeps_its_last_line() {
        let shortened = cut_middle(format!("Traceback\n{}KeyError: 1", "frame\n".repeat(100)), 80);
        assert!(shortened.starts_with("Traceback\n") && shortened.ends_with("KeyError: 1"), "{shortened}");
    }
}
