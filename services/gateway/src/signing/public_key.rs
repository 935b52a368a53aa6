//! The half of a key that is given out.

use ring::signature::{ED25519, UnparsedPublicKey};
use sha2::{Digest, Sha256};
use tokio_rustls::rustls::pki_types::pem::SectionKind;

use super::pem;

/// What stands before the key in an Ed25519 `SubjectPublicKeyInfo` (RFC 8410).
const DER_PREFIX: &[u8] = b"\x30\x2a\x30\x05\x06\x03\x2b\x65\x70\x03\x21\x00";

/// An Ed25519 public key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PublicKey(pub(super) Vec<u8>);

/// Why a text gives no public key.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum PublicKeyError {
    /// It has no block of the right kind.
    #[error("it holds no public key in PEM, which starts with -----BEGIN PUBLIC KEY-----")]
    Missing,
    /// A block is broken.
    #[error("its PEM is cut short or damaged")]
    Damaged,
    /// It holds what should never have been handed over.
    #[error("it holds a private key; give the public one, as `openssl pkey -pubout` writes it")]
    Private,
    /// It is a key for another algorithm.
    #[error("it holds a key that is not an Ed25519 key")]
    Algorithm,
}

impl PublicKey {
    /// Every key in a PEM text, which must have at least one.
    pub fn all_in(text: &[u8]) -> Result<Vec<Self>, PublicKeyError> {
        let blocks = pem::read(text).or(Err(PublicKeyError::Damaged))?;
        if blocks.is_empty() {
            return Err(PublicKeyError::Missing);
        }
        let keys = blocks.iter().map(|(kind, der)| match kind {
            SectionKind::PublicKey => Self::from_der(der).ok_or(PublicKeyError::Algorithm),
            SectionKind::PrivateKey | SectionKind::RsaPrivateKey | SectionKind::EcPrivateKey => {
                Err(PublicKeyError::Private)
            }
            _ => Err(PublicKeyError::Missing),
        });
        keys.collect()
    }

    pub(super) fn from_der(der: &[u8]) -> Option<Self> {
        der.strip_prefix(DER_PREFIX).filter(|key| key.len() == 32).map(|key| Self(key.to_vec()))
    }

    /// The key as `openssl pkey -pubout` writes it.
    pub fn pem(&self) -> String {
        pem::write("PUBLIC KEY", &[DER_PREFIX, &self.0].concat()) + "\n"
    }

    /// The id that in-toto's securesystemslib gives this key. It tries only those signatures that bear that id.
    pub fn id(&self) -> String {
        let public = hex::encode(&self.0);
        let canonical = format!(r#"{{"keytype":"ed25519","keyval":{{"public":"{public}"}},"scheme":"ed25519"}}"#);
        hex::encode(Sha256::digest(canonical))
    }

    pub(super) fn signed(&self, message: &[u8], signature: &[u8]) -> bool {
        UnparsedPublicKey::new(&ED25519, &self.0).verify(message, signature).is_ok()
    }
}
