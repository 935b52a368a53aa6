//! Replaces the paths that code sees with their shorthands.
//!
//! A path is replaced only where it stands whole. With `/work` as an alias, `/work/a` is rewritten, and `/workshop`
//! and `/old/work` are not.

use std::fmt::Write;

use coilpen_proto::internal::PathAlias;

#[derive(Default)]
pub(crate) struct Paths {
    /// Both are sorted longest first.
    in_text: Vec<Alias>,
    in_json: Vec<Alias>,
}

struct Alias {
    path: String,
    shorthand: String,
}

impl Paths {
    pub(crate) fn new(aliases: &[PathAlias]) -> Self {
        let mut paths = Self::default();
        for PathAlias { path, shorthand } in aliases.iter().filter(|it| it.path.len() > 1 && it.path.starts_with('/')) {
            paths.in_text.push(Alias { path: path.clone(), shorthand: shorthand.clone() });
            let (path, shorthand) = (json_escaped(path), json_escaped(shorthand));
            if !path.is_ascii() {
                paths.in_json.push(Alias { path: ascii_escaped(&path), shorthand: shorthand.clone() });
            }
            paths.in_json.push(Alias { path, shorthand });
        }
        for aliases in [&mut paths.in_text, &mut paths.in_json] {
            aliases.sort_by_key(|alias| std::cmp::Reverse(alias.path.len()));
        }
        paths
    }

    /// `None` if there was nothing to replace, here and in the other two.
    pub(crate) fn in_bytes(&self, bytes: &[u8]) -> Option<Vec<u8>> {
        rewrite(bytes, &self.in_text)
    }

    pub(crate) fn in_text(&self, text: &str) -> Option<String> {
        String::from_utf8(self.in_bytes(text.as_bytes())?).ok()
    }

    /// Valid JSON stays valid.
    pub(crate) fn in_json(&self, json: &str) -> Option<String> {
        String::from_utf8(rewrite(json.as_bytes(), &self.in_json)?).ok()
    }
}

fn json_escaped(text: &str) -> String {
    let quoted = serde_json::Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

/// As Python's `json` writes text unless told otherwise.
fn ascii_escaped(text: &str) -> String {
    let mut escaped = String::new();
    for unit in text.encode_utf16() {
        let _ = match u8::try_from(unit) {
            Ok(byte) if byte.is_ascii() => escaped.write_char(byte.into()),
            _ => write!(escaped, "\\u{unit:04x}"),
        };
    }
    escaped
}

fn rewrite(bytes: &[u8], aliases: &[Alias]) -> Option<Vec<u8>> {
    let mut rewritten = None;
    let mut copied = 0;
    for at in memchr::memchr_iter(b'/', bytes) {
        let (before, rest) = bytes.split_at(at);
        let stands_here = |alias: &&Alias| rest.strip_prefix(alias.path.as_bytes()).is_some_and(ends_a_name);
        if at >= copied
            && let Some(alias) = aliases.iter().find(stands_here)
            && may_precede_a_path(before)
        {
            let rewritten = rewritten.get_or_insert_with(|| Vec::with_capacity(bytes.len()));
            rewritten.extend_from_slice(&bytes[copied..at]);
            rewritten.extend_from_slice(alias.shorthand.as_bytes());
            copied = at + alias.path.len();
        }
    }
    let mut rewritten = rewritten?;
    rewritten.extend_from_slice(&bytes[copied..]);
    Some(rewritten)
}

fn is_in_names(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '-')
}

fn ends_a_name(after: &[u8]) -> bool {
    // Dots end a sentence, unless a name goes on after them.
    let after = &after[after.iter().take_while(|&&byte| byte == b'.').count()..];
    let next = match after {
        [b'\\', b'u', digits @ ..] => digits.get(..4).and_then(escaped_character),
        _ => after[..after.len().min(4)].utf8_chunks().next().and_then(|chunk| chunk.valid().chars().next()),
    };
    !next.is_some_and(is_in_names)
}

/// Escapes are honoured in plain text too, since code prints JSON and reprs.
fn may_precede_a_path(before: &[u8]) -> bool {
    let previous = match before {
        // The slash is itself part of an escape.
        _ if opens_an_escape(before) => return false,
        [.., b':', b'/', b'/'] => return true,
        [start @ .., b'b' | b'f' | b'n' | b'r' | b't'] if opens_an_escape(start) => return true,
        [start @ .., b'u', a, b, c, d] if opens_an_escape(start) => escaped_character(&[*a, *b, *c, *d]),
        _ => {
            let last = before[before.len().saturating_sub(4)..].utf8_chunks().last();
            last.filter(|chunk| chunk.invalid().is_empty()).and_then(|chunk| chunk.valid().chars().next_back())
        }
    };
    !previous.is_some_and(|previous| is_in_names(previous) || matches!(previous, '.' | '/' | '~'))
}

/// Whether the bytes end in a backslash that is not itself escaped.
fn opens_an_escape(bytes: &[u8]) -> bool {
    bytes.iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1
}

fn escaped_character(hex_digits: &[u8]) -> Option<char> {
    char::from_u32(u32::from_str_radix(str::from_utf8(hex_digits).ok()?, 16).ok()?)
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng, rngs::StdRng};

    use super::*;

    fn paths() -> Paths {
        let aliases = [("/ws", "GIT"), ("/ws/repos", "REPOS"), ("/dé \"x\"", "ODD"), ("/", "ROOT"), ("", "NONE")];
        Paths::new(&aliases.map(|(path, shorthand)| PathAlias { path: path.into(), shorthand: shorthand.into() }))
    }

    #[test]
    fn a_whole_path_is_replaced_by_the_longest_alias() {
        for (text, shown) in [
            ("/ws", "GIT"),
            ("/ws/repos/a.csv and /ws/b", "REPOS/a.csv and GIT/b"),
            ("/ws/repository", "GIT/repository"),
            ("/ws/ws", "GIT/ws"),
            ("saved in /ws.", "saved in GIT."),
            ("File \"/ws/a.py\", ['/ws']", "File \"GIT/a.py\", ['GIT']"),
            ("PATH=/ws:/ws/repos", "PATH=GIT:REPOS"),
            ("file:///ws/a", "file://GIT/a"),
            ("“/ws”", "“GIT”"),
            (r"'a\n/ws\n'", r"'a\nGIT\n'"),
        ] {
            assert_eq!(paths().in_text(text).as_deref(), Some(shown));
        }
    }

    #[test]
    fn part_of_another_path_is_left_alone() {
        for text in ["/wsx", "/ws.bak", "/ws-2", "/wsé", "/old/ws", "a/ws", "./ws", "~/ws", "é/ws", "//ws", "/", "1/2"]
        {
            assert_eq!(paths().in_text(text), None, "{text}");
        }
    }

    #[test]
    fn json_escapes_are_read_as_what_they_stand_for() {
        for (json, shown) in [
            (r#""a\n/ws/b\t/ws""#, Some(r#""a\nGIT/b\tGIT""#)),
            (r#""\u201c/ws\u201d""#, Some(r#""\u201cGIT\u201d""#)),
            (r#"["/dé \"x\"/a", "/d\u00e9 \"x\""]"#, Some(r#"["ODD/a", "ODD"]"#)),
            (r#""a\\n/ws""#, None),
            (r#""\u00e9/ws /ws\u00e9""#, None),
            (r#""\/ws""#, None),
        ] {
            assert_eq!(paths().in_json(json).as_deref(), shown, "{json}");
        }
    }

    #[test]
    fn bytes_that_are_not_text_pass_through() {
        assert_eq!(paths().in_bytes(b"a\xff/ws\xfe").unwrap(), b"a\xffGIT\xfe");
    }

    #[test]
    fn rewriting_json_is_rewriting_the_text_inside_it() {
        let pieces = ["/ws", "/repos", "/dé \"x\"", "/", "\n", "\"", "\u{1}", " ", ".", "n", "é", "“", "😀", ":"];
        let (paths, mut random) = (paths(), StdRng::seed_from_u64(7));
        for _ in 0..3000 {
            let text: String = (0..8).map(|_| pieces[random.random_range(0..pieces.len())]).collect();
            let shown = paths.in_text(&text).unwrap_or(text.clone());
            let json = serde_json::to_string(&text).unwrap();
            for json in [ascii_escaped(&json), json] {
                let rewritten = paths.in_json(&json).unwrap_or(json);
                assert_eq!(serde_json::from_str::<String>(&rewritten).unwrap(), shown, "{text:?}");
            }
        }
    }
}
