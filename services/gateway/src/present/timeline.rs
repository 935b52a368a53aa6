//! A cell's outputs as a notebook would have them after each event: in order, updated and cleared.

use coilpen_proto::v1::{self, DisplayKind, OutputKind, OutputSpan};
use coilpen_store::ExecutionId;
use prost::Message;

use super::{Part, Paths, bounds::INLINE_JSON_BYTES};

/// A display with all its content, and the number of the event that has it.
#[derive(Clone)]
pub(crate) struct Shown {
    pub(crate) sequence: i64,
    pub(crate) exact: v1::Display,
}

#[derive(Default)]
pub(super) struct Timeline {
    pub(super) spans: Vec<OutputSpan>,
    pub(super) displays: Vec<Shown>,
    /// A `clear_output` waits for the next output.
    is_stale: bool,
}

impl Timeline {
    pub(super) fn text(&mut self, kind: OutputKind, start: usize, end: usize) {
        if start < end {
            self.make_way();
            match self.spans.last_mut() {
                Some(last) if last.kind() == kind => last.end = end as i64,
                _ => self.spans.push(OutputSpan { kind: kind.into(), start: start as i64, end: end as i64 }),
            }
        }
    }

    pub(super) fn display(&mut self, sequence: i64, exact: &v1::Display) {
        if exact.kind() == DisplayKind::Update {
            let mut found = false;
            for earlier in self.displays.iter_mut().filter(|earlier| earlier.exact.display_id == exact.display_id) {
                *earlier = Shown { sequence, exact: v1::Display { kind: earlier.exact.kind, ..exact.clone() } };
                found = true;
            }
            if found {
                return;
            }
        } else {
            self.make_way();
        }
        let start = self.displays.len() as i64;
        self.spans.push(OutputSpan { kind: OutputKind::Display.into(), start, end: start + 1 });
        self.displays.push(Shown { sequence, exact: exact.clone() });
    }

    pub(super) fn clear(&mut self, wait: bool) {
        self.is_stale = true;
        if !wait {
            self.make_way();
        }
    }

    /// Call it when anything is about to be shown.
    pub(super) fn make_way(&mut self) {
        if std::mem::take(&mut self.is_stale) {
            // An update to another cell's display is not this cell's output to remove.
            self.displays.retain(|shown| shown.exact.kind() == DisplayKind::Update);
            let span = |start| OutputSpan { kind: OutputKind::Display.into(), start, end: start + 1 };
            self.spans = (0..self.displays.len() as i64).map(span).collect();
        }
    }
}

impl Shown {
    /// The display with every part by reference.
    pub(super) fn outline(&self, id: &ExecutionId) -> v1::Display {
        let part = |(index, part): (usize, &v1::DisplayPart)| {
            let reference = Part::Display { sequence: self.sequence, index }.reference(id, part.data.len() as i64);
            let content_ref = Some(v1::ContentRef { mime_type: part.mime_type.clone(), ..reference });
            v1::DisplayPart { mime_type: part.mime_type.clone(), content_ref, ..Default::default() }
        };
        v1::Display { parts: self.exact.parts.iter().enumerate().map(part).collect(), ..self.exact.clone() }
    }

    /// Puts in place of its reference each part that is small enough, as far as `room` goes.
    pub(super) fn fill(&self, outline: &mut v1::Display, paths: &Paths, room: &mut usize) {
        for (part, exact) in outline.parts.iter_mut().zip(&self.exact.parts) {
            if exact.data.len() > INLINE_JSON_BYTES {
                continue;
            }
            let rewritten = (exact.mime_type == "text/plain").then(|| paths.in_bytes(&exact.data)).flatten();
            let whole = v1::DisplayPart { data: rewritten.map_or(exact.data.clone(), Into::into), ..exact.clone() };
            if let Some(left) = room.checked_sub(whole.encoded_len()) {
                (*part, *room) = (whole, left);
            }
        }
    }

    /// The display as an event carries it.
    pub(crate) fn alone(&self, id: &ExecutionId, paths: &Paths) -> v1::Display {
        let mut display = self.outline(id);
        self.fill(&mut display, paths, &mut (3 * INLINE_JSON_BYTES));
        display
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn display(kind: DisplayKind, id: &str, text: &'static str) -> v1::Display {
        let parts = vec![v1::DisplayPart { mime_type: "text/plain".into(), data: text.into(), content_ref: None }];
        v1::Display { kind: kind.into(), display_id: id.into(), parts, ..Default::default() }
    }

    fn summary(timeline: &Timeline) -> Vec<String> {
        let describe = |span: &OutputSpan| match span.kind() {
            OutputKind::Display => {
                let shown = &timeline.displays[span.start as usize].exact;
                format!("{:?} {}", shown.kind(), str::from_utf8(&shown.parts[0].data).unwrap())
            }
            kind => format!("{kind:?} {}..{}", span.start, span.end),
        };
        timeline.spans.iter().map(describe).collect()
    }

    #[test]
    fn an_update_takes_its_displays_place_and_one_for_an_earlier_cell_is_listed_once() {
        let mut timeline = Timeline::default();
        timeline.display(2, &display(DisplayKind::Display, "bar", "0%"));
        timeline.text(OutputKind::Stdout, 0, 3);
        timeline.display(4, &display(DisplayKind::Update, "bar", "100%"));
        timeline.text(OutputKind::Stdout, 3, 5);
        timeline.display(6, &display(DisplayKind::Update, "old", "a"));
        timeline.display(7, &display(DisplayKind::Update, "old", "b"));
        assert_eq!(summary(&timeline), ["Display 100%", "Stdout 0..5", "Update b"]);
    }

    #[test]
    fn a_clear_that_waits_removes_nothing_until_more_is_shown() {
        let mut timeline = Timeline::default();
        timeline.display(2, &display(DisplayKind::Display, "", "frame 1"));
        timeline.clear(true);
        assert_eq!(summary(&timeline), ["Display frame 1"]);
        timeline.text(OutputKind::Stderr, 0, 1);
        assert_eq!(summary(&timeline), ["Stderr 0..1"]);
        timeline.clear(false);
        assert!(timeline.spans.is_empty());
    }
}
