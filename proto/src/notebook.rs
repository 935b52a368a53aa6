//! A cell's events as the outputs and metadata of nbformat 4, for a session's export and for a notebook that is run.

use std::{borrow::Cow, collections::BTreeMap};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::{Serialize, Serializer, ser::SerializeMap};
use serde_json::{Value, json, value::RawValue};

use crate::v1::{self, DisplayKind, Status, Stream, execution_event::Event};

/// The key, in a notebook's or a cell's metadata, of what Coilpen has to add.
pub const METADATA_KEY: &str = "coilpen";

/// What a notebook shows beneath a cell.
#[derive(Debug, PartialEq)]
pub enum Output {
    /// Text that was written with no other output in between.
    Text(Stream, Vec<u8>),
    /// A display, or the last expression.
    Display(v1::Display),
    /// Why the cell failed.
    Error(v1::Error),
}

/// One cell's outputs, as they stand after the events so far.
#[derive(Debug, Default)]
pub struct Outputs {
    /// In order.
    pub list: Vec<Output>,
    /// A `clear_output` waits for the next output.
    is_stale: bool,
}

impl Outputs {
    /// Takes the cell's next event. A display with an id is for the [`update`](Self::update) of earlier cells too.
    pub fn take(&mut self, event: &Event) {
        match event {
            Event::Output(output) if !output.data.is_empty() => match self.make_way().last_mut() {
                Some(Output::Text(stream, text)) if *stream == output.stream() => text.extend_from_slice(&output.data),
                _ => self.list.push(Output::Text(output.stream(), output.data.to_vec())),
            },
            Event::Display(display) => {
                self.update(display);
                if display.kind() != DisplayKind::Update {
                    self.make_way().push(Output::Display(display.clone()));
                }
            }
            Event::ClearOutput(clear) if clear.wait => self.is_stale = true,
            Event::ClearOutput(_) => *self = Self::default(),
            Event::Finished(execution) => {
                if let Some(error) = &execution.error {
                    self.make_way().push(Output::Error(error.clone()));
                }
            }
            _ => {}
        }
    }

    /// Gives each display with the same id the content of `newer`. As in Jupyter, `newer` need not be an update.
    pub fn update(&mut self, newer: &v1::Display) {
        if newer.display_id.is_empty() {
            return;
        }
        for output in &mut self.list {
            if let Output::Display(shown) = output
                && shown.display_id == newer.display_id
            {
                *shown = v1::Display { kind: shown.kind, ..newer.clone() };
            }
        }
    }

    fn make_way(&mut self) -> &mut Vec<Output> {
        if std::mem::take(&mut self.is_stale) {
            self.list.clear();
        }
        &mut self.list
    }
}

/// An output and its cell's number, which serialize as nbformat has them. A display's parts must be inline.
pub struct Numbered<'a>(pub &'a Output, pub Option<i64>);

impl Serialize for Numbered<'_> {
    // The keys are in the order that Jupyter saves them in.
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        match self.0 {
            Output::Text(stream, text) => {
                map.serialize_entry("name", if *stream == Stream::Stderr { "stderr" } else { "stdout" })?;
                map.serialize_entry("output_type", "stream")?;
                map.serialize_entry("text", &Lines(String::from_utf8_lossy(text)))?;
            }
            Output::Display(display) => {
                let is_result = display.kind() == DisplayKind::Result;
                let forms: BTreeMap<_, _> = display.parts.iter().map(|part| (&part.mime_type, Form(part))).collect();
                map.serialize_entry("data", &forms)?;
                if is_result {
                    map.serialize_entry("execution_count", &self.1)?;
                }
                match serde_json::from_str::<&RawValue>(&display.metadata_json) {
                    Ok(metadata) if metadata.get().starts_with('{') => map.serialize_entry("metadata", metadata)?,
                    _ => map.serialize_entry("metadata", &json!({}))?,
                }
                map.serialize_entry("output_type", if is_result { "execute_result" } else { "display_data" })?;
            }
            Output::Error(v1::Error { r#type, message, traceback }) => {
                map.serialize_entry("ename", r#type)?;
                map.serialize_entry("evalue", message)?;
                map.serialize_entry("output_type", "error")?;
                // Jupyter shows the traceback alone.
                let shown = if traceback.is_empty() { &format!("{type}: {message}") } else { traceback };
                map.serialize_entry("traceback", &shown.lines().collect::<Vec<_>>())?;
            }
        }
        map.end()
    }
}

/// Text that serializes as a list of its lines.
pub struct Lines<'a>(pub Cow<'a, str>);

impl Serialize for Lines<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.split_inclusive('\n'))
    }
}

struct Form<'a>(&'a v1::DisplayPart);

impl Serialize for Form<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (mime, data) = (self.0.mime_type.as_str(), &self.0.data[..]);
        let is_json = mime == "application/json" || mime.starts_with("application/") && mime.ends_with("+json");
        let is_binary = mime == "application/pdf" || mime.starts_with("image/") && !mime.ends_with("+xml");
        if is_json && let Ok(json) = serde_json::from_slice::<&RawValue>(data) {
            return json.serialize(serializer);
        }
        match str::from_utf8(data) {
            Ok(text) if !is_binary => Lines(text.into()).serialize(serializer),
            _ => serializer.serialize_str(&BASE64_STANDARD.encode(data)),
        }
    }
}

/// The number beside a cell, if it got one.
pub fn execution_count(execution: &v1::Execution) -> Option<i64> {
    execution.cell.as_ref().map(|cell| cell.execution_count).filter(|&count| count > 0)
}

/// What a cell's outputs do not tell, for its metadata. There is nothing to add to a plain success.
pub fn marks(execution: &v1::Execution) -> BTreeMap<&'static str, Value> {
    let (mut marks, cell, status) = (BTreeMap::new(), execution.cell.as_ref(), execution.status());
    if status != Status::Succeeded {
        marks.insert("status", status.as_str_name().trim_start_matches("STATUS_").to_lowercase().into());
    }
    let has_lost_output = execution.warnings.iter().any(|warning| warning.code == "output_dropped");
    let sandbox = cell.and_then(|cell| cell.sandbox.as_ref());
    let flags = [
        ("refused", status == Status::PolicyDenied),
        ("unfinished", matches!(status, Status::Queued | Status::Running)),
        ("rolled_back", cell.is_some_and(|cell| cell.rolled_back)),
        ("variables_lost", cell.is_some_and(|cell| cell.variables_lost)),
        ("new_sandbox", sandbox.is_some_and(|sandbox| sandbox.is_new && !sandbox.replaced_because.is_empty())),
        ("output_withheld", execution.output_withheld),
        ("output_dropped", has_lost_output),
    ];
    marks.extend(flags.into_iter().filter(|(_, holds)| *holds).map(|(name, _)| (name, true.into())));
    marks
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(kind: DisplayKind, id: &str, mime: &str, data: &'static [u8]) -> Event {
        let parts = vec![v1::DisplayPart { mime_type: mime.into(), data: data.into(), content_ref: None }];
        Event::Display(v1::Display { kind: kind.into(), display_id: id.into(), parts, ..Default::default() })
    }

    fn folded(events: &[Event]) -> String {
        let mut outputs = Outputs::default();
        events.iter().for_each(|event| outputs.take(event));
        serde_json::to_string(&outputs.list.iter().map(|it| Numbered(it, Some(1))).collect::<Vec<_>>()).unwrap()
    }

    #[test]
    fn json_keeps_its_digits_and_an_image_is_base64_even_if_it_could_be_text() {
        let exact = shown(DisplayKind::Display, "", "application/x+json", b"[123456789012345678901234567890,1.10]");
        assert!(folded(&[exact]).contains(":[123456789012345678901234567890,1.10]"));
        assert!(folded(&[shown(DisplayKind::Display, "", "image/gif", b"GIF")]).contains(r#""R0lG""#));
    }

    #[test]
    fn a_clear_that_waits_is_set_off_by_an_output_and_not_by_an_update() {
        let mut events = vec![
            shown(DisplayKind::Display, "bar", "text/plain", b"old"),
            Event::ClearOutput(v1::ClearOutput { wait: true }),
            shown(DisplayKind::Update, "bar", "text/plain", b"new"),
        ];
        assert_eq!(folded(&events), r#"[{"data":{"text/plain":["new"]},"metadata":{},"output_type":"display_data"}]"#);
        let text = |data: &'static str| Event::Output(v1::Output { stream: Stream::Stdout.into(), data: data.into() });
        events.extend([text("a"), text("b\nc")]);
        assert_eq!(folded(&events), r#"[{"name":"stdout","output_type":"stream","text":["ab\n","c"]}]"#);
    }
}
