//! Keys as text, in the form that openssl reads and writes.

use base64::{Engine, engine::general_purpose::STANDARD};
use tokio_rustls::rustls::pki_types::pem::{Error, PemObject, SectionKind};

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

/// An Ed25519 key fits on one line. The result lacks the last line's end.
pub(super) fn write(label: &str, der: &[u8]) -> String {
    format!("-----BEGIN {label}-----\n{}\n-----END {label}-----", STANDARD.encode(der))
}

/// Each block's kind and bytes. Text between blocks is ignored, and so is the indent that a pasted key may have.
pub(super) fn read(text: &[u8]) -> Result<Vec<(SectionKind, Vec<u8>)>, Error> {
    let lines = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text).split(|byte| b"\r\n".contains(byte));
    let tidy: Vec<u8> = lines.flat_map(|line| line.trim_ascii().iter().chain(b"\n")).copied().collect();
    PemObject::pem_slice_iter(&tidy).collect()
}
