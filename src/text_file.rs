//! Reads the small text files that people write by hand.

use std::{fs, path::Path};

use anyhow::Context;
use encoding_rs::{Encoding, UTF_8};

/// Reads UTF-8, or what a byte-order mark announces: Windows editors add one, and PowerShell writes UTF-16.
pub fn read(path: &Path) -> anyhow::Result<String> {
    let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let (encoding, mark_length) = Encoding::for_bom(&bytes).unwrap_or((UTF_8, 0));
    let text = encoding.decode_without_bom_handling_and_without_replacement(&bytes[mark_length..]);
    let text =
        text.with_context(|| format!("{} is not valid {}; save it as UTF-8", path.display(), encoding.name()))?;
    Ok(with_unix_newlines(&text))
}

pub fn with_unix_newlines(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read_bytes(bytes: &[u8]) -> anyhow::Result<String> {
        let file = tempfile::NamedTempFile::new()?;
        fs::write(&file, bytes)?;
        read(file.path())
    }

    #[test]
    fn files_from_windows_read_the_same() {
        for bytes in [&b"\xc3\xa9\n"[..], b"\xef\xbb\xbf\xc3\xa9\r\n", b"\xff\xfe\xe9\0\r\0\n\0", b"\xfe\xff\0\xe9\0\r"]
        {
            assert_eq!(read_bytes(bytes).unwrap(), "é\n");
        }
    }

    #[test]
    fn an_unmarked_encoding_is_not_guessed() {
        assert!(read_bytes(b"caf\xe9").unwrap_err().to_string().ends_with("is not valid UTF-8; save it as UTF-8"));
    }
}
