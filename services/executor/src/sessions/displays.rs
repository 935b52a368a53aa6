//! Turns a cell's rich outputs into events, each after the text that was written before it.

use bytes::Bytes;
use coilpen_proto::{
    internal::event::Event as Kind,
    v1::{ClearOutput, Display, DisplayKind, DisplayPart, Warning},
};
use serde::{Deserialize, de::IgnoredAny};

use super::frames::{BODY_BYTES, Wire};
use crate::{notes::Notes, outcome::cell::warning, output::Pump, report::Unreadable};

/// Of new displays, and again of clears and updates.
const MOST_NOTES: usize = 10_000;
const MOST_BYTES: usize = 2 * BODY_BYTES;
/// Each costs an event.
const MOST_SYNCS: usize = 4000;
const MOST_PARTS: usize = 16;
const NAME_BYTES: usize = 128;
const METADATA_BYTES: usize = 16 << 10;

#[derive(Deserialize)]
#[serde(tag = "frame", rename_all = "snake_case")]
enum Frame {
    /// The code is about to write to the other stream.
    Sync,
    Display {
        kind: Role,
        display_id: String,
        metadata: serde_json::Value,
        parts: Vec<(String, usize)>,
    },
    Clear {
        wait: bool,
    },
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Role {
    Result,
    Display,
    Update,
}

/// What one cell has used of its allowance.
#[derive(Default)]
pub(super) struct Displays {
    added: usize,
    changed: usize,
    has_result: bool,
    is_full: bool,
    bytes: usize,
    syncs: usize,
    dropped: usize,
}

impl Displays {
    /// Relays text and displays. It returns only with the reason why a frame could not be read.
    pub async fn relay(&mut self, outputs: &mut Wire, pump: &mut Pump<'_>, notes: &Notes) -> String {
        loop {
            let frame = tokio::select! {
                frame = outputs.next() => frame,
                never = pump.run() => match never {},
            };
            let taken = match frame {
                Ok((frame, body)) => self.take(frame, body, pump, notes),
                Err(Unreadable::Garbled(why)) => Err(why),
                Err(Unreadable::Missing) => match pump.run().await {},
            };
            if let Err(why) = taken {
                return why;
            }
            // It fails only if the sandbox is not reading these, and then it is not waiting for one.
            let _ = rustix::net::send(&outputs.socket, &[1], rustix::net::SendFlags::NOSIGNAL);
            tokio::task::coop::consume_budget().await;
        }
    }

    fn take(&mut self, frame: Frame, body: Bytes, pump: &mut Pump<'_>, notes: &Notes) -> Result<(), String> {
        let event = match frame {
            Frame::Sync => {
                self.syncs += 1;
                if self.syncs <= MOST_SYNCS {
                    pump.catch_up();
                }
                return Ok(());
            }
            Frame::Clear { wait } => Kind::ClearOutput(ClearOutput { wait }),
            Frame::Display { kind, display_id, metadata, parts } => Kind::Display(
                display(kind, display_id, &metadata, parts, body).ok_or("a display's parts do not add up")?,
            ),
        };
        let kind = if let Kind::Display(display) = &event { Some(display.kind()) } else { None };
        let is_change = matches!(kind, None | Some(DisplayKind::Update));
        let is_the_result = kind == Some(DisplayKind::Result) && !std::mem::replace(&mut self.has_result, true);
        let count = if is_change { &mut self.changed } else { &mut self.added };
        let has_place = is_the_result || (!self.is_full && *count < MOST_NOTES);
        if !has_place || self.bytes + event.encoded_len() > MOST_BYTES {
            self.dropped += usize::from(kind.is_some());
            // Once one is dropped, a later `clear_output` must not remove the last that was kept.
            self.is_full |= !is_change;
            return Ok(());
        }
        (*count, self.bytes) = (*count + 1, self.bytes + event.encoded_len());
        pump.catch_up();
        notes.push(event);
        Ok(())
    }

    pub fn warning(&self) -> Option<Warning> {
        let message = format!("{} displays were past the limit and were not kept.", self.dropped);
        (self.dropped > 0).then(|| warning("output_dropped", message))
    }
}

fn display(
    role: Role,
    id: String,
    metadata: &serde_json::Value,
    lengths: Vec<(String, usize)>,
    mut body: Bytes,
) -> Option<Display> {
    let mut parts = Vec::new();
    for (mime_type, length) in lengths {
        let data = (length <= body.len()).then(|| body.split_to(length))?;
        // Those who read a part rely on its type.
        let is_sound = !mime_type.ends_with("json") || serde_json::from_slice::<IgnoredAny>(&data).is_ok();
        if is_sound && mime_type.len() <= NAME_BYTES && parts.len() < MOST_PARTS {
            parts.push(DisplayPart { mime_type, data, content_ref: None });
        }
    }
    let kind = match role {
        Role::Result => DisplayKind::Result,
        Role::Display => DisplayKind::Display,
        Role::Update => DisplayKind::Update,
    };
    let metadata_json = metadata.as_object().filter(|members| !members.is_empty()).map(|_| metadata.to_string());
    Some(Display {
        kind: kind.into(),
        parts,
        display_id: id[..id.floor_char_boundary(NAME_BYTES)].to_owned(),
        metadata_json: metadata_json.filter(|json| json.len() <= METADATA_BYTES).unwrap_or_default(),
    })
}
