//! Decodes bytes with one of Python's codecs, by asking Python.
//!
//! Rust's libraries follow the web's tables, which differ from Python's in most multi-byte encodings and in the holes
//! of the Windows ones. A near match would silently change a script's strings.

use std::{
    io::Write,
    path::Path,
    process::{Command, Stdio},
};

use anyhow::{Context, bail};

/// The bytes are only ever data to the interpreter, which is isolated from the working folder and the variables.
pub fn decode(bytes: &[u8], codec: &str, python: &Path) -> anyhow::Result<String> {
    let mut child = Command::new(python)
        .args(["-I", "-S", "-c", include_str!("codec.py"), codec])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .with_context(|| format!("cannot start {} to decode it", python.display()))?;
    // The child reads everything before it writes, so this cannot deadlock. If it dies first, its own error says more.
    let sent = child.stdin.take().context("Python has no standard input")?.write_all(bytes);
    let output = child.wait_with_output()?;
    if !output.status.success() {
        bail!("{}", String::from_utf8_lossy(&output.stderr).trim());
    }
    sent?;
    Ok(String::from_utf8(output.stdout)?)
}
