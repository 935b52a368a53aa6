//! Source text, and the lines that offsets into it fall on.

use std::{borrow::Cow, cell::OnceCell};

pub struct Source<'a> {
    text: Cow<'a, str>,
    line_starts: OnceCell<Vec<usize>>,
}

impl<'a> Source<'a> {
    /// Like CPython, reads CRLF and CR as LF, and nothing else as the end of a line.
    pub fn new(code: &'a str) -> Self {
        let text =
            if code.contains('\r') { code.replace("\r\n", "\n").replace('\r', "\n").into() } else { code.into() };
        Self { text, line_starts: OnceCell::new() }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Counts from 1. The end of the text belongs to its last line.
    pub fn line_number(&self, offset: usize) -> i32 {
        i32::try_from(self.line_index(offset) + 1).unwrap_or(i32::MAX)
    }

    /// The line that holds `offset`, as the parts before and after it.
    pub fn split_line(&self, offset: usize) -> (&str, &str) {
        let rest = &self.text[self.line_starts()[self.line_index(offset)]..];
        let line = rest.split('\n').next().unwrap_or(rest);
        line.split_at(line.floor_char_boundary(offset - (self.text.len() - rest.len())))
    }

    fn line_index(&self, offset: usize) -> usize {
        self.line_starts().partition_point(|&start| start <= offset) - 1
    }

    fn line_starts(&self) -> &[usize] {
        self.line_starts.get_or_init(|| {
            let after_breaks = self.text.match_indices('\n').map(|(offset, _)| offset + 1);
            [0].into_iter().chain(after_breaks.filter(|&start| start < self.text.len())).collect()
        })
    }
}
