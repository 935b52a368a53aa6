//! Names as CPython reads them.

use std::borrow::Cow;

use rustpython_parser::lexer::KEYWORDS;
use unicode_ident::{is_xid_continue, is_xid_start};
use unicode_normalization::UnicodeNormalization;

/// CPython compares names in NFKC form, so `ｏｓ` is `os`. The parser leaves them as written.
pub fn normalise(name: &str) -> Cow<'_, str> {
    if name.is_ascii() { Cow::Borrowed(name) } else { Cow::Owned(name.nfkc().collect()) }
}

/// Whether `import <text>` is a statement that imports one module.
pub fn is_dotted(text: &str) -> bool {
    text.split('.').all(|part| {
        let mut letters = part.chars();
        let is_reserved = KEYWORDS.contains_key(part) && !["match", "case", "type"].contains(&part);
        letters.next().is_some_and(|first| first == '_' || is_xid_start(first))
            && letters.all(is_xid_continue)
            && !is_reserved
    })
}
