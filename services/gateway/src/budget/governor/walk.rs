//! Steps through text that is known to be valid JSON, without recursion and without decoding it.

use std::ops::Range;

use super::record::digits;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Token {
    OpenObject,
    CloseObject,
    OpenList,
    CloseList,
    Key,
    String,
    /// A number, `true`, `false` or `null`.
    Literal,
}

/// The first token at or after `from`, and where it lies. Commas and colons are passed over.
pub(super) fn token_at(json: &str, from: usize) -> Option<(Token, Range<usize>)> {
    let bytes = json.as_bytes();
    let find = |from: usize, wanted: fn(&u8) -> bool| bytes[from..].iter().position(wanted).map(|at| from + at);
    let start = find(from, |byte| !matches!(byte, b',' | b':' | ..=b' '))?;
    let (token, end) = match bytes[start] {
        b'{' => (Token::OpenObject, start + 1),
        b'}' => (Token::CloseObject, start + 1),
        b'[' => (Token::OpenList, start + 1),
        b']' => (Token::CloseList, start + 1),
        b'"' => {
            let end = end_of_string(bytes, start + 1)?;
            let is_key = find(end, |byte| *byte > b' ').is_some_and(|at| bytes[at] == b':');
            (if is_key { Token::Key } else { Token::String }, end)
        }
        _ => (Token::Literal, find(start, |byte| matches!(byte, b',' | b']' | b'}' | ..=b' '))?),
    };
    Some((token, start..end))
}

fn end_of_string(bytes: &[u8], mut at: usize) -> Option<usize> {
    loop {
        at += memchr::memchr2(b'"', b'\\', bytes.get(at..)?)?;
        if bytes[at] == b'"' {
            return Some(at + 1);
        }
        at += 2;
    }
}

/// An object or a list that the walk is inside.
#[derive(Clone, Copy, Default)]
pub(super) struct Frame<'a> {
    /// The latest key, with its quotes. A list has none.
    key: Option<&'a str>,
    /// How many values have begun.
    pub(super) values: usize,
    /// The length of the path that leads here, with a separator after each step.
    pub(super) path_bytes: usize,
}

/// Yields every token, and keeps track of the path to it.
pub(super) struct Walk<'a> {
    json: &'a str,
    at: usize,
    frames: Vec<Frame<'a>>,
    /// What the latest closing token closed.
    pub(super) closed: Frame<'a>,
}

impl<'a> Walk<'a> {
    pub(super) fn new(json: &'a str) -> Self {
        Self { json, at: 0, frames: Vec::new(), closed: Frame::default() }
    }

    pub(super) fn depth(&self) -> usize {
        self.frames.len()
    }

    /// The steps to the value that has just ended, each as JSON.
    pub(super) fn path(&self) -> Vec<String> {
        self.frames
            .iter()
            .map(|frame| frame.key.map_or_else(|| (frame.values - 1).to_string(), str::to_owned))
            .collect()
    }
}

impl Iterator for Walk<'_> {
    type Item = (Token, Range<usize>);

    fn next(&mut self) -> Option<Self::Item> {
        let (token, span) = token_at(self.json, self.at)?;
        self.at = span.end;
        match token {
            Token::Key => self.frames.last_mut()?.key = Some(&self.json[span.clone()]),
            Token::String | Token::Literal => self.frames.last_mut()?.values += 1,
            Token::CloseObject | Token::CloseList => self.closed = self.frames.pop()?,
            Token::OpenObject | Token::OpenList => {
                let path_bytes = self.frames.last_mut().map_or(0, |parent| {
                    let step = parent.key.map_or(digits(parent.values), str::len);
                    parent.values += 1;
                    parent.path_bytes + step + 1
                });
                self.frames.push(Frame { path_bytes, ..Frame::default() });
            }
        }
        Some((token, span))
    }
}
