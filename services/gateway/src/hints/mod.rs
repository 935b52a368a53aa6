//! Hints.

use crate::stored::Advice;

/// The table of hints. Cheap to clone.
#[derive(Clone, Debug, Default)]
pub struct Hints {}

impl Hints {
    /// What the table has to say about some code and its error.
    pub(crate) fn advise(&self, _code: &str, _error: Option<&coilpen_proto::v1::Error>) -> Option<Advice> {
        None
    }
}
