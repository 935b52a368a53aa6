//! A cell's `import_warnings`.

use std::fmt::Display;

use tonic::Status;

use crate::{error::CallError, present::bounds::cut};

const MOST_BYTES: usize = 16 << 10;
const SENTENCE_BYTES: usize = 2 << 10;
/// For the sentence that counts the rest.
const RESERVED_BYTES: usize = 100;

#[derive(Default)]
pub(super) struct Warnings {
    kept: Vec<String>,
    bytes: usize,
    left_out: usize,
}

impl Warnings {
    pub(super) fn add(&mut self, sentence: String) {
        let sentence = cut(sentence, SENTENCE_BYTES);
        if self.bytes + sentence.len() > MOST_BYTES - RESERVED_BYTES {
            self.left_out += 1;
        } else {
            self.bytes += sentence.len();
            self.kept.push(sentence);
        }
    }

    /// Without its executor the cell could not run either, so that is the call's error.
    pub(super) fn add_failure(&mut self, what: impl Display, error: CallError) -> Result<(), CallError> {
        if matches!(error, CallError::PeerUnavailable(_)) {
            return Err(error);
        }
        // A status says only what a caller may know.
        self.add(format!("{what}: {}.", Status::from(error).message()));
        Ok(())
    }

    pub(super) fn finish(mut self) -> Vec<String> {
        if self.left_out > 0 {
            self.kept.push(format!("{} more warnings were left out.", self.left_out));
        }
        self.kept
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn warnings_past_the_limit_are_counted() {
        let mut warnings = Warnings::default();
        (0..100).for_each(|_| warnings.add("é".repeat(500)));
        let all = warnings.finish();
        assert!(all.concat().len() <= MOST_BYTES);
        assert_eq!((all.len(), all[16].as_str()), (17, "84 more warnings were left out."));
    }
}
