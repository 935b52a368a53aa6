//! Masks a whole text, which the runtime may have clipped in the middle of a value.

use super::{
    MASK,
    pieces::Values,
    stream::{cover, spans},
};

/// What `clip` in `text.py` leaves in place of a text's middle, apart from a line break or a space on each side.
const CUT: &str = "... [truncated] ...";

pub(super) fn mask(values: &Values, text: &mut String) {
    if let Some(masked) = masked(values, text) {
        *text = masked;
    }
}

/// `None` if there is nothing to mask.
pub(super) fn masked(values: &Values, text: &str) -> Option<String> {
    let bytes = text.as_bytes();
    let mut fragments = Vec::new();
    for (at, _) in text.match_indices(CUT) {
        let (before, after) = (at.saturating_sub(1), bytes.len().min(at + CUT.len() + 1));
        fragments.push((before - values.unfinished(&bytes[..before]), before));
        fragments.push((after, after + values.unbegun(&bytes[after..])));
    }
    fragments.retain(|(start, end)| end - start >= MASK.len());
    fragments.sort_unstable();

    // Merged as they are found, since a large text may hold a piece at every byte.
    let (mut whole, mut fragments) = (spans(values, bytes, bytes.len()).peekable(), fragments.into_iter().peekable());
    whole.peek().or(fragments.peek())?;
    let both = std::iter::from_fn(|| {
        fragments.next_if(|fragment| whole.peek().is_none_or(|span| fragment < span)).or_else(|| whole.next())
    });
    Some(String::from_utf8_lossy(&cover(bytes, both, &mut None)).into_owned())
}
