//! Reads a secret's value from wherever other users cannot see it.

use std::{
    fs::File,
    io::{self, IsTerminal, Read},
    path::Path,
};

use anyhow::{Context, ensure};
use console::Term;

/// Well over what a server takes, so that its refusal is the usual one.
const MOST_BYTES: u64 = 256 << 10;

pub fn read(file: Option<&Path>) -> anyhow::Result<String> {
    match file {
        Some(path) => {
            let file = File::open(path).map_err(anyhow::Error::from);
            file.and_then(decode).with_context(|| format!("cannot read {}", path.display()))
        }
        None if io::stdin().is_terminal() => prompt(),
        None => decode(io::stdin()).context("cannot read standard input"),
    }
}

fn prompt() -> anyhow::Result<String> {
    let terminal = Term::stderr();
    ensure!(terminal.is_term(), "there is no terminal to ask on; pipe the value in, or use --from-file");
    terminal.write_str("Value (one line, not shown): ")?;
    terminal.read_secure_line().context("cannot read the value")
}

/// `echo` and editors end a single line with a break that is no part of it. Some formats of several lines need theirs.
fn decode(source: impl Read) -> anyhow::Result<String> {
    let mut bytes = Vec::new();
    ensure!((source.take(MOST_BYTES).read_to_end(&mut bytes)? as u64) < MOST_BYTES, "it is too long for a secret");
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(!is_malformed, "it is not UTF-8 text; encode it first, with base64 for example");
    let mut lines = text.lines().filter(|line| !line.trim().is_empty());
    let (Some(line), None) = (lines.next(), lines.next()) else { return Ok(text.into_owned()) };
    if line != line.trim() {
        crate::say(format_args!("the value begins or ends with white space, which is kept"));
    }
    Ok(line.trim_end_matches('\r').to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_single_line_loses_its_mark_and_its_break_and_several_are_kept_exactly() {
        for bytes in [&b" k"[..], b"\n k\n  \n", b"\xef\xbb\xbf k\r\n", b"\xff\xfe \0k\0\r\0\n\0"] {
            assert_eq!(decode(bytes).unwrap(), " k");
        }
        assert_eq!(decode(&b"a\r\nb\n"[..]).unwrap(), "a\r\nb\n");
        assert!(decode(&b"caf\xe9"[..]).is_err() && decode(io::repeat(b'a')).is_err());
    }
}
