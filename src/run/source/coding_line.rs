//! Finds the comment that declares a script's encoding (PEP 263).

use std::fmt;

/// CPython's tokenizer knows the usual spellings of two codecs itself, and looks up the rest.
pub enum Codec {
    Utf8,
    Latin1,
    Other(String),
}

impl Codec {
    fn named(name: String) -> Self {
        let normal = name.to_ascii_lowercase().replace('_', "-");
        // Emacs adds the style of line ending, as in `utf-8-unix`.
        let is = |known: &str| normal.strip_prefix(known).is_some_and(|rest| rest.is_empty() || rest.starts_with('-'));
        if is("utf-8") {
            Self::Utf8
        } else if is("latin-1") || is("iso-8859-1") || is("iso-latin-1") {
            Self::Latin1
        } else {
            Self::Other(name)
        }
    }
}

impl fmt::Display for Codec {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Utf8 => "utf-8",
            Self::Latin1 => "iso-8859-1",
            Self::Other(name) => name,
        })
    }
}

/// The codec that line 1 or 2 declares, and the offset of that line's ending. No code may come before it.
pub fn find(script: &[u8]) -> Option<(Codec, usize)> {
    let mut start = 0;
    for _ in 0..2 {
        let line = script.get(start..)?.split(|byte| b"\r\n".contains(byte)).next()?;
        let end = start + line.len();
        if line.iter().find(|byte| !b" \t\x0c".contains(byte)).is_some_and(|&first| first != b'#') {
            return None;
        }
        if let Some(name) = (0..line.len()).find_map(|at| declared_name(&line[at..])) {
            return Some((Codec::named(name), end));
        }
        start = end + if script[end..].starts_with(b"\r\n") { 2 } else { 1 };
    }
    None
}

fn declared_name(text: &[u8]) -> Option<String> {
    let rest = text.strip_prefix(b"coding:").or_else(|| text.strip_prefix(b"coding="))?;
    let name: String = rest
        .iter()
        .skip_while(|byte| b" \t".contains(byte))
        .take_while(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(byte))
        .map(|&byte| char::from(byte))
        .collect();
    (!name.is_empty()).then_some(name)
}
