//! The lists of an `Execution` that grow with what the code did. They share whatever room its other fields leave.

use coilpen_proto::{internal::event::Event, v1};
use coilpen_store::Record;
use prost::Message;

use super::{Paths, bounds::leading, timeline::Timeline};

/// gRPC's default limit, less what the record's own fields, these warnings and an enclosing message can add.
const RESPONSE_BYTES: usize = (4 << 20) - (48 << 10);

/// The events of an execution that it lists. An executor bounds their number and size.
#[derive(Default)]
pub(crate) struct Notes {
    progress: Vec<v1::ProgressEvent>,
    destinations: Vec<v1::Destination>,
    pub(super) timeline: Timeline,
    rewritten: bool,
}

/// A report as callers see it.
pub(crate) fn progress(exact: &v1::ProgressEvent, paths: &Paths) -> v1::ProgressEvent {
    let text = |text: &String| paths.in_text(text).unwrap_or_else(|| text.clone());
    v1::ProgressEvent {
        r#type: exact.r#type.clone(),
        message: text(&exact.message),
        step: text(&exact.step),
        data_json: paths.in_json(&exact.data_json).unwrap_or_else(|| exact.data_json.clone()),
        create_time: exact.create_time,
    }
}

impl Notes {
    /// Any other event is passed over.
    pub(crate) fn push(&mut self, sequence: i64, event: &Event, paths: &Paths) {
        match event {
            Event::Progress(exact) => {
                let shown = progress(exact, paths);
                self.rewritten |= shown != *exact;
                self.progress.push(shown);
            }
            Event::Destination(destination) => self.destinations.push(destination.clone()),
            Event::Display(display) => self.timeline.display(sequence, display),
            Event::ClearOutput(clear) => self.timeline.clear(clear.wait),
            Event::Started(_) | Event::Output(_) | Event::Finished(_) => {}
        }
    }

    /// Call it last. No list takes more than an even share of the room that those before it have left.
    pub(super) fn add_to(mut self, shown: &mut v1::Execution, cell: Option<(&Record, &Paths)>) {
        let changed_files = std::mem::take(&mut shown.changed_files);
        let mut room = Room {
            bytes: RESPONSE_BYTES.saturating_sub(shown.encoded_len()),
            lists: if cell.is_some() { 5 } else { 3 },
            cuts: Vec::new(),
        };
        shown.destinations = room.fit("destinations", self.destinations);
        shown.changed_files = room.fit("changed_files", changed_files);
        shown.progress_events = room.fit("progress_events", self.progress);
        if let Some((record, paths)) = cell {
            if shown.error.is_some() {
                self.timeline.make_way();
            }
            let Timeline { spans, displays, .. } = self.timeline;
            shown.outputs = room.fit("outputs", spans);
            shown.displays = room.fit("displays", displays.iter().map(|it| it.outline(&record.id)).collect());
            let count = shown.displays.len() as i64;
            shown.outputs.retain(|span| span.kind() != v1::OutputKind::Display || span.start < count);
            for (outline, display) in shown.displays.iter_mut().zip(&displays) {
                display.fill(outline, paths, &mut room.bytes);
            }
        }
        shown.warnings.extend(room.cuts);
        shown.paths_sanitized |= self.rewritten;
    }
}

struct Room {
    bytes: usize,
    lists: usize,
    cuts: Vec<v1::Warning>,
}

impl Room {
    fn fit<M: Message>(&mut self, name: &str, items: Vec<M>) -> Vec<M> {
        let total = items.len();
        let kept = leading(items, self.bytes / self.lists);
        self.bytes -= kept.iter().map(super::bounds::size_in_list).sum::<usize>();
        self.lists -= 1;
        if kept.len() < total {
            let message = format!("{name} has room for {} of its {total} entries.", kept.len());
            self.cuts.push(v1::Warning { code: "list_truncated".into(), message });
        }
        kept
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lists_give_way_to_the_other_fields_and_say_so() {
        let mut notes = Notes::default();
        let report = v1::ProgressEvent { message: "x".repeat(1000), ..Default::default() };
        (0..1000).for_each(|_| notes.push(1, &Event::Progress(report.clone()), &Paths::default()));
        let mut shown = v1::Execution { stdout: "x".repeat((4 << 20) - 140_000), ..Default::default() };
        notes.add_to(&mut shown, None);
        assert!(shown.encoded_len() < 4 << 20 && shown.progress_events.len() > 50);
        assert!(shown.warnings[0].message.ends_with("of its 1000 entries."));
    }
}
