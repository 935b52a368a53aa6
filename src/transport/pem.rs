//! Reads certificates and keys from PEM files.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, anyhow, bail};
use tokio_rustls::rustls::pki_types::{
    CertificateDer, PrivateKeyDer,
    pem::{Error, PemObject},
};

/// A file as it was at one moment. It has no `Debug`, since it may hold a key.
pub struct PemFile {
    path: PathBuf,
    text: String,
}

impl PemFile {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
        Ok(Self { path: path.to_owned(), text: tidy(&bytes) })
    }

    /// At least one certificate, in the file's order.
    pub fn certificates(&self) -> anyhow::Result<Vec<CertificateDer<'static>>> {
        let all: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(self.text.as_bytes()).collect();
        let all = all.map_err(|error| self.malformed(&error))?;
        // The parser passes over a section whose first line is damaged, which would leave a gap in a chain.
        if self.text.matches("END CERTIFICATE-").count() > all.len() {
            bail!("{} is malformed PEM: a certificate has no proper BEGIN line", self.path.display());
        }
        if all.is_empty() {
            bail!("{} holds no certificate in PEM form (-----BEGIN CERTIFICATE-----)", self.path.display());
        }
        Ok(all)
    }

    pub fn key(&self) -> anyhow::Result<PrivateKeyDer<'static>> {
        let path = self.path.display();
        if self.text.contains("BEGIN ENCRYPTED PRIVATE KEY") || self.text.contains("Proc-Type: 4,ENCRYPTED") {
            bail!("the key in {path} is encrypted; make a plain copy with `openssl pkey -in {path} -out plain.key`");
        }
        PrivateKeyDer::from_pem_slice(self.text.as_bytes()).map_err(|error| match error {
            Error::NoItemsFound => anyhow!("{path} holds no private key in PEM form (-----BEGIN PRIVATE KEY-----)"),
            error => self.malformed(&error),
        })
    }

    /// The parser's own messages quote the file, and so could put a key in the log.
    fn malformed(&self, error: &Error) -> anyhow::Error {
        let fault = match error {
            Error::MissingSectionEnd { .. } => "a section has no END line, so the file may be cut short",
            Error::IllegalSectionStart { .. } => "a BEGIN line is damaged, or the line breaks are lost",
            _ => "a section is not valid base64",
        };
        anyhow!("{} is malformed PEM: {fault}", self.path.display())
    }
}

/// Undoes what editors, YAML and `cat` do to PEM: byte-order marks, indents, and two files joined on one line.
fn tidy(bytes: &[u8]) -> String {
    // The text around the sections may be in any encoding, so decoding is lossy.
    let text = encoding_rs::UTF_8.decode(bytes).0.replace('\u{feff}', "").replace("----------", "-----\n-----");
    text.split(['\r', '\n']).map(str::trim).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    const ONE: &str = "-----BEGIN CERTIFICATE-----\nAQID\n-----END CERTIFICATE-----";

    fn file(bytes: impl AsRef<[u8]>) -> PemFile {
        PemFile { path: "x.pem".into(), text: tidy(bytes.as_ref()) }
    }

    #[test]
    fn a_chain_survives_editors_and_concatenation() {
        let two = format!("{ONE}\n{ONE}\n");
        for bytes in [
            format!("{ONE}{ONE}").into_bytes(),
            format!("\u{feff}{ONE}\n\u{feff}{ONE}").into_bytes(),
            two.replace('\n', " \r\n    ").into_bytes(),
            [b"friendlyName: caf\xe9\n", two.as_bytes()].concat(),
            format!("\u{feff}{two}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        ] {
            assert_eq!(file(bytes).certificates().unwrap(), vec![CertificateDer::from(vec![1, 2, 3]); 2]);
        }
    }

    #[test]
    fn a_damaged_link_of_a_chain_is_not_passed_over() {
        let error = file(format!("{ONE}\n{}", &ONE[1..])).certificates().unwrap_err();
        assert_eq!(error.to_string(), "x.pem is malformed PEM: a certificate has no proper BEGIN line");
    }

    #[test]
    fn an_error_never_quotes_the_key() {
        let error = file("-----BEGIN PRIVATE KEY-----\\nAQID\\n-----END PRIVATE KEY-----\\n").key().unwrap_err();
        assert_eq!(
            format!("{error:#}"),
            "x.pem is malformed PEM: a BEGIN line is damaged, or the line breaks are lost"
        );
    }
}
