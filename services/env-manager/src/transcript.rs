//! The end of what a program printed.

use std::collections::VecDeque;

use crate::Error;

const KEPT_BYTES: usize = 32 << 10;

/// It keeps whole lines, since the tail of a URL would not be recognised as one and redacted.
#[derive(Default)]
pub struct Transcript {
    lines: VecDeque<String>,
    bytes: usize,
}

impl Transcript {
    pub fn push(&mut self, line: &str) {
        while self.bytes > KEPT_BYTES
            && let Some(oldest) = self.lines.pop_front()
        {
            self.bytes -= oldest.len() + 1;
        }
        self.bytes += line.len() + 1;
        self.lines.push_back(line.to_owned());
    }

    /// `ending` stands in for the output of a program that printed nothing.
    pub fn failure(self, action: &'static str, ending: String) -> Error {
        let output = Vec::from(self.lines).join("\n").trim_end().to_owned();
        Error::Program { action, output: if output.is_empty() { ending } else { output } }
    }
}
