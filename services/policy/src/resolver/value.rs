//! What is known about the result of an expression.

use super::{location::Location, vocabulary::Symbol};

/// Longer text is no name or mode, and looking it up at every use would take more than linear time.
const LONGEST_TEXT: usize = 256;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Other,
    Text,
    /// A `pathlib.Path`.
    Path,
    /// An `os.DirEntry`.
    Entry,
    /// What `tempfile` makes: a path, or an object whose `name` is one.
    Temporary,
    /// A `__dict__`, whose keys are the attributes of `symbols`.
    Namespace,
}

/// Where several values can reach one place, `symbols` has what any of them *may* be, and the other fields what all of
/// them *must* be. A collection is described by its items.
#[derive(Clone, Copy, PartialEq)]
pub struct Value<'a> {
    symbols: [Option<Symbol>; 4],
    /// The string that it is.
    pub text: Option<&'a str>,
    pub location: Location,
    pub kind: Kind,
    /// How many collections are around what the other fields describe.
    pub layers: u8,
}

impl<'a> Value<'a> {
    pub const UNKNOWN: Self =
        Self { symbols: [None; 4], text: None, location: Location::UNKNOWN, kind: Kind::Other, layers: 0 };

    /// A number, a date or the like, which as text can only be part of a name.
    pub const NAME: Self = Self { kind: Kind::Text, location: Location::NAME, ..Self::UNKNOWN };

    pub fn literal(text: &'a str) -> Self {
        let known = Some(text).filter(|text| text.len() <= LONGEST_TEXT);
        Self { text: known, ..Self::path(Kind::Text, Location::of_literal(text)) }
    }

    pub fn path(kind: Kind, location: Location) -> Self {
        Self { kind, location, ..Self::UNKNOWN }
    }

    pub fn symbols(self) -> impl Iterator<Item = Symbol> + use<> {
        self.symbols.into_iter().flatten()
    }

    /// Adds to what it may be, if there is room.
    pub fn or_symbol(mut self, symbol: Symbol) -> Self {
        if let Some(slot) = self.symbols.iter_mut().find(|slot| slot.is_none_or(|held| held == symbol)) {
            *slot = Some(symbol);
        }
        self
    }

    pub fn is_collection(self) -> bool {
        self.layers > 0
    }

    pub fn collected(self) -> Self {
        Self { layers: self.layers.saturating_add(1), ..self }
    }

    pub fn item(self) -> Self {
        self.layers.checked_sub(1).map_or(Self::UNKNOWN, |layers| Self { layers, ..self })
    }

    pub fn with_kind(self, kind: Kind) -> Self {
        Self { kind, ..self }
    }

    pub fn either(self, other: Self) -> Self {
        let kind = match (self.kind, other.kind) {
            (ours, theirs) if ours == theirs => ours,
            // A string has none of the attributes that tell the others apart.
            (Kind::Text, kind) | (kind, Kind::Text) => kind,
            _ => Kind::Other,
        };
        let merged = Self {
            symbols: self.symbols,
            text: self.text.filter(|_| self.text == other.text),
            location: self.location.either(other.location),
            kind,
            layers: self.layers.max(other.layers),
        };
        other.symbols().fold(merged, Self::or_symbol)
    }
}
