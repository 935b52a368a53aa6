//! Masks bytes that arrive in chunks, with the same result wherever the chunks end.

use std::sync::Arc;

use super::{MASK, pieces::Values};

/// This much of a value at the very end is taken for a write that was cut short. Less is likelier to be chance.
const SHORTEST_LAST_FRAGMENT: usize = 8;

pub(crate) struct StreamMasker {
    values: Arc<Values>,
    /// What may be the start of a piece.
    held: Vec<u8>,
    /// Where in `held` the last mask ends, if it reaches that far.
    masked_to: Option<usize>,
}

impl StreamMasker {
    pub(super) fn new(values: Arc<Values>) -> Self {
        Self { values, held: Vec::new(), masked_to: None }
    }

    /// Returns as much as can be masked without seeing what follows.
    pub fn push(&mut self, bytes: &[u8]) -> Vec<u8> {
        self.held.extend_from_slice(bytes);
        let decided = self.held.len() - self.values.unfinished(&self.held);
        let spans = spans(&self.values, &self.held, decided);
        let masked = cover(&self.held[..decided], spans, &mut self.masked_to);
        self.held.drain(..decided);
        masked
    }

    /// Returns the rest.
    pub fn finish(mut self) -> Vec<u8> {
        let length = self.held.len();
        let fragment = (length >= SHORTEST_LAST_FRAGMENT).then_some((0, length));
        cover(&self.held, fragment.into_iter().chain(spans(&self.values, &self.held, length)), &mut self.masked_to)
    }
}

/// The start and end of each piece that starts before `limit`, in order.
pub(super) fn spans(values: &Values, bytes: &[u8], limit: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..limit).filter_map(move |start| Some((start, start + values.piece_at(&bytes[start..])?)))
}

/// Puts one mask in place of each run of spans that overlap or touch. `masked_to` carries a run on into the next bytes.
pub(super) fn cover(
    bytes: &[u8],
    spans: impl IntoIterator<Item = (usize, usize)>,
    masked_to: &mut Option<usize>,
) -> Vec<u8> {
    let mut masked = Vec::with_capacity(bytes.len());
    for (start, end) in spans {
        if masked_to.is_none_or(|to| to < start) {
            masked.extend_from_slice(&bytes[masked_to.unwrap_or(0)..start]);
            masked.extend_from_slice(MASK.as_bytes());
        }
        *masked_to = Some(end).max(*masked_to);
    }
    masked.extend_from_slice(bytes.get(masked_to.unwrap_or(0)..).unwrap_or_default());
    *masked_to = masked_to.and_then(|to| to.checked_sub(bytes.len()));
    masked
}
