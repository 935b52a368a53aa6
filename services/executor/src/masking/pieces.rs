//! What is searched for: each short form whole, and every 16 bytes in a row of a longer one.
//!
//! Pieces find a value that pandas has shortened, that a line break has split, or of which an error quotes only a part.
//! They also bound what a stream must hold back, however long the value is.

pub(super) const PIECE_BYTES: usize = 16;
/// A piece that is mostly indentation would match every table's padding.
const FEWEST_VISIBLE_BYTES: usize = 8;
/// Every form is at least this long, as the gateway takes no shorter value.
const HEAD_BYTES: usize = 4;
const FILTER_BITS: u32 = 18;

/// Up to 16 bytes, with ASCII in lower case. A piece sorts just ahead of those that begin with it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[repr(Rust, packed)]
struct Piece {
    bits: u128,
    length: usize,
}

impl Piece {
    fn of<'a>(bytes: impl IntoIterator<Item = &'a u8>) -> Self {
        let (mut padded, mut length) = ([0; PIECE_BYTES], 0);
        for (place, byte) in padded.iter_mut().zip(bytes) {
            *place = byte.to_ascii_lowercase();
            length += 1;
        }
        Self { bits: u128::from_be_bytes(padded), length }
    }

    fn shared_with(self, other: Self) -> usize {
        ((self.bits ^ other.bits).leading_zeros() as usize / 8).min(self.length).min(other.length)
    }

    fn first(self, length: usize) -> Self {
        Self { bits: self.bits & !u128::MAX.checked_shr(length as u32 * 8).unwrap_or(0), length }
    }
}

/// Whether a sorted list has a longer piece that begins with this one.
fn is_continued(sorted: &[Piece], start: Piece) -> bool {
    sorted.get(sorted.partition_point(|&it| it <= start)).is_some_and(|it| it.shared_with(start) == start.length)
}

/// The word and bit of the filter for the first bytes of a piece.
fn slot(head: [u8; HEAD_BYTES]) -> (usize, u64) {
    let hash = (u32::from_le_bytes(head) | 0x2020_2020).wrapping_mul(0x9e37_79b1) >> (u32::BITS - FILTER_BITS);
    (hash as usize / 64, 1 << (hash % 64))
}

/// The pieces of some values. It has no `Debug`, so it cannot be logged.
#[derive(Clone, Default)]
pub(super) struct Values {
    pieces: Vec<Piece>,
    /// The last bytes of each form, backwards.
    endings: Vec<Piece>,
    /// Rules out most places without a search.
    filter: Vec<u64>,
}

impl Values {
    pub fn with(mut self, forms: impl Iterator<Item = String>) -> Self {
        self.filter.resize((1 << FILTER_BITS) / 64, 0);
        for form in forms {
            self.endings.push(Piece::of(form.as_bytes().iter().rev()));
            for piece in pieces_of(&form) {
                let Some(&head) = piece.as_bytes().first_chunk() else { continue };
                let (word, bit) = slot(head);
                self.filter[word] |= bit;
                self.pieces.push(Piece::of(piece.as_bytes()));
            }
        }
        for list in [&mut self.pieces, &mut self.endings] {
            list.sort_unstable();
            list.dedup();
            list.shrink_to_fit();
        }
        self
    }

    /// The length of the longest piece that `bytes` begins with.
    pub fn piece_at(&self, bytes: &[u8]) -> Option<usize> {
        let (word, bit) = slot(*bytes.first_chunk()?);
        if self.filter[word] & bit == 0 {
            return None;
        }
        let mut wanted = Piece::of(bytes);
        loop {
            let nearest = *self.pieces[..self.pieces.partition_point(|&it| it <= wanted)].last()?;
            match nearest.shared_with(wanted) {
                shared if shared == nearest.length => return Some(shared),
                ..HEAD_BYTES => return None,
                shared => wanted = wanted.first(shared),
            }
        }
    }

    /// How many of the last bytes may be the start of a piece.
    pub fn unfinished(&self, bytes: &[u8]) -> usize {
        let starts = |&length: &usize| is_continued(&self.pieces, Piece::of(&bytes[bytes.len() - length..]));
        (1..PIECE_BYTES.min(bytes.len() + 1)).rev().find(starts).unwrap_or(0)
    }

    /// How many of the first bytes may be the end of a form.
    pub fn unbegun(&self, bytes: &[u8]) -> usize {
        let ends = |&length: &usize| is_continued(&self.endings, Piece::of(bytes[..length].iter().rev()));
        (1..PIECE_BYTES.min(bytes.len() + 1)).rev().find(ends).unwrap_or(0)
    }
}

/// Each is whole characters, so masking leaves UTF-8 valid.
fn pieces_of(form: &str) -> Vec<&str> {
    let mut all = Vec::new();
    for (start, _) in form.char_indices() {
        let end = form.floor_char_boundary(start + PIECE_BYTES);
        all.push(&form[start..end]);
        if end == form.len() {
            break;
        }
    }
    // One that began with a line break would have every line of output wait for the next.
    let is_telling = |piece: &&str| {
        let visible = piece.bytes().filter(|byte| !byte.is_ascii_whitespace()).count();
        visible >= FEWEST_VISIBLE_BYTES && (!piece.starts_with('\n') || form.ends_with(piece))
    };
    let telling: Vec<_> = all.iter().copied().filter(is_telling).collect();
    if telling.is_empty() { all } else { telling }
}
