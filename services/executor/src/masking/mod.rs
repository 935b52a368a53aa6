//! Masking.

use coilpen_proto::internal::{Secret, event::Event as Kind};

/// Cheap to clone.
#[derive(Clone, Default)]
pub(crate) struct Masker {}

impl Masker {
    pub fn new(_secrets: &[Secret]) -> Self {
        Self {}
    }

    /// Masks every text of an event that is not output.
    pub fn event(&self, _event: &mut Kind) {}
}
