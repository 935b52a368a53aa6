//! The ways in which a value comes to be written without anyone meaning to hide it.

use std::collections::BTreeSet;

use base64::{Engine, engine::general_purpose::STANDARD};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use url::Url;

use super::pieces::PIECE_BYTES;

/// A part of a value that is shorter than this would be found by chance.
const SHORTEST_PART: usize = 8;
/// Bound the bytes of a value's forms, and so the memory. Only a long value that is dense with escapes loses any.
const MOST_GROWTH: usize = 32;
const SPARE_BYTES: usize = 4 << 10;

/// What Python's `quote(text, safe="")` escapes.
const COMPONENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_').remove(b'.').remove(b'-').remove(b'~');
const PATH: &AsciiSet = &COMPONENT.remove(b'/');
/// What `requests` escapes in a URL that it is given whole.
const WHOLE_URL: &AsciiSet = &percent_encoding::CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b'<')
    .add(b'>')
    .add(b'\\')
    .add(b'^')
    .add(b'`')
    .add(b'{')
    .add(b'|')
    .add(b'}');

/// The forms of a value, and of the parts that code is apt to take out of it. ASCII letters are in lower case, since the
/// search ignores theirs.
pub(super) fn of(value: &str) -> BTreeSet<String> {
    let value = value.trim();
    // A longer line is found as pieces of the whole.
    let lines = value.lines().map(str::trim).filter(|line| (SHORTEST_PART..PIECE_BYTES).contains(&line.len()));
    let password = Url::parse(value)
        .ok()
        .and_then(|url| url.password().map(|password| percent_decode_str(password).decode_utf8_lossy().into_owned()));
    let password = password.as_deref().filter(|password| password.len() >= SHORTEST_PART);
    let parts = || [value].into_iter().chain(password).chain(lines.clone());

    let (mut forms, mut room) = (BTreeSet::new(), SPARE_BYTES + MOST_GROWTH * value.len());
    for form in parts().map(str::to_owned).chain(parts().flat_map(spellings)) {
        if form.len() <= room && forms.insert(form.to_ascii_lowercase()) {
            room -= form.len();
        }
    }
    forms
}

/// The likeliest first.
fn spellings(text: &str) -> Vec<String> {
    let escaped = escapes(text);
    let mut forms = escaped.to_vec();
    forms.extend([COMPONENT, PATH, WHOLE_URL].map(|set| utf8_percent_encode(text, set).to_string()));
    forms.push(utf8_percent_encode(text, COMPONENT).to_string().replace("%20", "+"));
    for standard in (0..3).flat_map(|offset| base64_at(offset, text)) {
        forms.extend([standard.replace('+', "-").replace('/', "_"), standard]);
    }
    forms.extend([text.to_lowercase(), text.to_uppercase(), html(text), hex::encode(text)]);
    // As in the `repr` of a JSON body, or the JSON of an exception's text.
    forms.extend(escaped.iter().flat_map(|once| ['"', '\''].map(|quote| quoted(once, quote, String::from))));
    forms
}

/// The text inside a literal of JSON, or of Python's `repr` or `ascii` for a string or for bytes.
fn escapes(text: &str) -> [String; 9] {
    let json = |it: char| it.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect();
    let json = |it: char| match it {
        '\x08' => "\\b".to_owned(),
        '\x0c' => "\\f".to_owned(),
        _ => json(it),
    };
    let ascii = |it: char| match u32::from(it) {
        code @ ..0x100 => format!("\\x{code:02x}"),
        code @ ..0x1_0000 => format!("\\u{code:04x}"),
        code => format!("\\U{code:08x}"),
    };
    let repr = |it: char| if it.is_control() || it.is_whitespace() { ascii(it) } else { it.into() };
    let bytes = |it: char| it.to_string().bytes().map(|byte| format!("\\x{byte:02x}")).collect();
    // Python escapes an apostrophe only if the text around it holds a quotation mark too, and NUL stands for neither.
    [
        quoted(text, '"', json),
        quoted(text, '"', json).replace('/', "\\/"),
        quoted(text, '"', |it| if it < ' ' { json(it) } else { it.into() }),
        quoted(text, '\'', repr),
        quoted(text, '\0', repr),
        quoted(text, '\'', ascii),
        quoted(text, '\0', ascii),
        quoted(text, '\'', bytes),
        quoted(text, '\0', bytes),
    ]
}

/// `unusual` spells whatever is not printable ASCII.
fn quoted(text: &str, quote: char, unusual: impl Fn(char) -> String) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\n' => escaped.push_str("\\n"),
            '\r' => escaped.push_str("\\r"),
            '\t' => escaped.push_str("\\t"),
            _ if character == quote || character == '\\' => escaped.extend(['\\', character]),
            ' '..='~' => escaped.push(character),
            _ => escaped.push_str(&unusual(character)),
        }
    }
    escaped
}

fn html(text: &str) -> String {
    let entities = [('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('"', "&quot;"), ('\'', "&#x27;")];
    entities.iter().fold(text.to_owned(), |text, (character, entity)| text.replace(*character, entity))
}

/// The characters of base64 that depend on `text` alone when it starts `offset` bytes into a group of three: all of
/// them when more follows it, and the last few when nothing does.
fn base64_at(offset: usize, text: &str) -> [String; 2] {
    let encoded = STANDARD.encode([&[0; 2][..offset], text.as_bytes()].concat());
    let (start, end) = ((offset * 8).div_ceil(6), (offset + text.len()) * 8 / 6);
    [encoded.get(start..end), encoded.get(end.saturating_sub(PIECE_BYTES).max(start)..)]
        .map(|part| part.unwrap_or_default().to_owned())
}
