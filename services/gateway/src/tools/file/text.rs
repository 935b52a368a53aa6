//! Takes text out of a file's bytes: exactly, by range, or by line with the endings rewritten.

use std::ops::RangeInclusive;

/// A character has so many bytes after its first, at most.
pub(super) const TRAILING_BYTES: usize = 3;

/// The whole characters in the first `most` bytes, or one if that is longer, and how many bytes were passed over to
/// find the first. `None` if they are not UTF-8. Unless the file ends, `bytes` must go on for two more characters.
pub(super) fn whole_characters(bytes: &[u8], most: usize, may_start_midway: bool) -> Option<(usize, &str)> {
    let trailing = bytes.iter().take(TRAILING_BYTES).take_while(|&&byte| byte & 0xc0 == 0x80);
    let skipped = if may_start_midway { trailing.count() } else { 0 };
    let Some(first) = bytes[skipped..].utf8_chunks().next() else { return Some((skipped, "")) };
    let text = first.valid();
    let end = text.floor_char_boundary(most).max(text.ceil_char_boundary(1));
    // A bad byte just past the range counts too, or the next range would pass over it.
    (end < text.len() || first.invalid().is_empty()).then_some((skipped, &text[..end]))
}

/// Gathers some of a file's lines. As in Python's text mode, "\r\n" and "\r" become "\n".
pub(super) struct Lines {
    wanted: RangeInclusive<u64>,
    /// The line of the next byte.
    pub(super) line: u64,
    follows_return: bool,
    pub(super) gathered: Vec<u8>,
}

impl Lines {
    pub(super) fn new(wanted: RangeInclusive<u64>) -> Self {
        Self { wanted, line: 1, follows_return: false, gathered: Vec::new() }
    }

    /// Takes the file's next bytes. True if they go on past the last line that is wanted.
    pub(super) fn feed(&mut self, bytes: &[u8]) -> bool {
        for &byte in bytes {
            if std::mem::replace(&mut self.follows_return, byte == b'\r') && byte == b'\n' {
                continue;
            }
            if self.line > *self.wanted.end() {
                return true;
            }
            let byte = if byte == b'\r' { b'\n' } else { byte };
            if self.line >= *self.wanted.start() {
                self.gathered.push(byte);
            }
            self.line += u64::from(byte == b'\n');
        }
        false
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn in_ranges(file: &[u8], most: usize) -> Option<String> {
        let (mut start, mut whole) = (0, String::new());
        while start < file.len() {
            let fetched = &file[start..file.len().min(start + most + 4 * TRAILING_BYTES)];
            let (skipped, text) = whole_characters(fetched, most, start > 0)?;
            assert!(text.len() <= most || text.chars().count() == 1);
            start += skipped + text.len();
            whole += text;
        }
        Some(whole)
    }

    #[test]
    fn ranges_of_any_size_make_up_the_file_or_say_that_it_is_not_text() {
        let file = "\u{feff}a\r\né€😀😀\0z\r€";
        for most in 1..30 {
            assert_eq!(in_ranges(file.as_bytes(), most).as_deref(), Some(file));
            for bad in [&b"abc\x80def"[..], b"\x80abc", b"caf\xe9", b"ab\xf0\x9f\x98"] {
                assert_eq!(in_ranges(bad, most), None, "{bad:?} by {most}");
            }
        }
    }

    #[test]
    fn a_range_that_starts_within_a_character_begins_at_the_next() {
        assert_eq!(whole_characters(&"😀ab".as_bytes()[1..], 9, true), Some((3, "ab")));
    }

    #[test]
    fn lines_are_the_same_wherever_the_pieces_end() {
        for size in 1..12 {
            for (wanted, text, goes_on) in [(2..=3, "b\nc\n", true), (4..=4, "d\n", false), (9..=9, "", false)] {
                let mut lines = Lines::new(wanted);
                assert_eq!(b"a\r\nb\rc\nd\r\n".chunks(size).any(|piece| lines.feed(piece)), goes_on);
                assert_eq!(lines.gathered, text.as_bytes());
            }
        }
    }
}
