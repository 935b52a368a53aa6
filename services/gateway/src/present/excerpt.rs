//! The text of each stream that an `Execution` carries.

use coilpen_proto::{
    internal::{self, event::Event},
    v1::OutputKind,
};
use coilpen_store::Stream;

use super::{
    Notes, Paths,
    bounds::{STREAM_CHARS, TRUNCATED},
};

#[derive(Default)]
pub(crate) struct Excerpts {
    pub(super) stdout: Excerpt,
    pub(super) stderr: Excerpt,
    pub(super) notes: Notes,
}

#[derive(Default)]
pub(super) struct Excerpt {
    pub(super) text: String,
    pub(super) cut: bool,
    /// Whether a path was replaced within `text`.
    pub(super) rewritten: bool,
    chars: usize,
}

impl Excerpts {
    /// Adds an event of any kind.
    pub(crate) fn take(&mut self, event: &internal::Event, paths: &Paths) {
        match &event.event {
            Some(Event::Output(output)) => self.push(super::stream_of(output), &output.data, paths),
            Some(note) => self.notes.push(event.sequence, note, paths),
            None => {}
        }
    }

    /// Adds the bytes of one event, which never ends inside a character or a path.
    pub(crate) fn push(&mut self, stream: Stream, bytes: &[u8], paths: &Paths) {
        let (excerpt, kind) = match stream {
            Stream::Stdout => (&mut self.stdout, OutputKind::Stdout),
            Stream::Stderr => (&mut self.stderr, OutputKind::Stderr),
        };
        let start = excerpt.chars;
        excerpt.push(bytes, paths);
        self.notes.timeline.text(kind, start, excerpt.chars);
    }

    /// Whether more of the stream would change nothing.
    pub(crate) fn is_cut(&self, stream: Stream) -> bool {
        match stream {
            Stream::Stdout => self.stdout.cut,
            Stream::Stderr => self.stderr.cut,
        }
    }
}

impl Excerpt {
    fn push(&mut self, bytes: &[u8], paths: &Paths) {
        if self.cut {
            return;
        }
        let exact = String::from_utf8_lossy(bytes);
        let rewritten = paths.in_text(&exact);
        let shown = rewritten.as_deref().unwrap_or(&exact);
        let overflow = shown.char_indices().nth(STREAM_CHARS - self.chars).map(|(at, _)| at);
        let kept = &shown[..overflow.unwrap_or(shown.len())];

        self.text.push_str(kept);
        self.chars += kept.chars().count();
        self.rewritten |= !exact.starts_with(kept);
        if overflow.is_some() {
            self.text.push_str(TRUNCATED);
            self.chars += TRUNCATED.len();
            self.cut = true;
        }
    }
}

#[cfg(test)]
mod tests {
    use coilpen_proto::internal::PathAlias;

    use super::*;

    fn excerpt_of(pieces: &[&[u8]]) -> Excerpt {
        let paths = Paths::new(&[PathAlias { path: "/a/long/way/down".into(), shorthand: "HERE".into() }]);
        let mut excerpt = Excerpt::default();
        pieces.iter().for_each(|piece| excerpt.push(piece, &paths));
        excerpt
    }

    #[test]
    fn the_cut_counts_characters_and_comes_only_past_the_limit() {
        let full = "é".repeat(STREAM_CHARS);
        assert_eq!(excerpt_of(&[full.as_bytes(), b""]).text, full);
        assert_eq!(excerpt_of(&[full.as_bytes(), b"x", b"y"]).text, full + TRUNCATED);
    }

    #[test]
    fn paths_are_rewritten_before_the_cut() {
        let padding = " ".repeat(STREAM_CHARS - 4);
        let fits = excerpt_of(&[padding.as_bytes(), b"/a/long/way/down"]);
        assert!(fits.text.ends_with(" HERE") && fits.rewritten && !fits.cut);
        let beyond = excerpt_of(&[padding.as_bytes(), b"1234 /a/long/way/down"]);
        assert!(beyond.cut && !beyond.rewritten);
    }

    #[test]
    fn invalid_utf8_is_replaced() {
        assert_eq!(excerpt_of(&[b"M\xe1laga"]).text, "M\u{fffd}laga");
    }
}
