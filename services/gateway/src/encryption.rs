//! Encrypts the secrets that go into the store, with a key that stays out of it.
//!
//! The key file holds one secret a line. The first encrypts, and any decrypts what it once encrypted.

use std::{io, path::PathBuf};

use prost::Message;
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use sha2::{Digest, Sha256};

use crate::secret_file;

/// The stored form of a secret. Every later release must read it, so a tag is never reused.
#[derive(Clone, PartialEq, Message)]
pub(crate) struct Encrypted {
    #[prost(string, tag = "1")]
    key_id: String,
    #[prost(bytes = "vec", tag = "2")]
    nonce: Vec<u8>,
    /// ChaCha20-Poly1305, with its tag.
    #[prost(bytes = "vec", tag = "3")]
    ciphertext: Vec<u8>,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum KeyError {
    #[error("cannot read or write the key file {}: {cause}", path.display())]
    File { path: PathBuf, cause: io::Error },
    #[error("each line of the key file {} must hold at least 32 printable ASCII characters", .0.display())]
    Weak(PathBuf),
    #[error("the key file {} lacks the key {id}; every gateway needs the same file", path.display())]
    Unknown { path: PathBuf, id: String },
    #[error("the stored secret, or what it belongs to, has been altered")]
    Altered,
}

struct Key {
    id: String,
    cipher: LessSafeKey,
}

impl Key {
    fn derive(secret: &[u8]) -> Option<Self> {
        let derive = |label: &str| Sha256::new().chain_update(label).chain_update(secret).finalize();
        let key =
            UnboundKey::new(&CHACHA20_POLY1305, &derive("key:")).ok().filter(|_| secret_file::is_strong(secret))?;
        Some(Self { id: hex::encode(&derive("id:")[..8]), cipher: LessSafeKey::new(key) })
    }
}

/// It is read at each use, which is rare, so a new key needs no restart.
pub(crate) struct KeyFile(PathBuf);

impl KeyFile {
    pub(crate) fn at(path: PathBuf) -> Self {
        Self(path)
    }

    /// The result decrypts only for the same `purpose`. The first call makes the file.
    pub(crate) async fn encrypt(&self, purpose: &str, secret: &str) -> Result<Encrypted, KeyError> {
        let keys = self.keys(secret_file::read_or_create(&self.0, "the key that encrypts stored secrets").await)?;
        let key = keys.first().ok_or_else(|| KeyError::Weak(self.0.clone()))?;
        let (nonce, mut ciphertext) = (rand::random::<[u8; NONCE_LEN]>(), secret.as_bytes().to_vec());
        let unique = Nonce::assume_unique_for_key(nonce);
        key.cipher.seal_in_place_append_tag(unique, Aad::from(purpose), &mut ciphertext).or(Err(KeyError::Altered))?;
        Ok(Encrypted { key_id: key.id.clone(), nonce: nonce.into(), ciphertext })
    }

    pub(crate) async fn decrypt(&self, purpose: &str, mut stored: Encrypted) -> Result<String, KeyError> {
        let key = self.keys(tokio::fs::read(&self.0).await)?.into_iter().find(|key| key.id == stored.key_id);
        let key = key.ok_or_else(|| KeyError::Unknown { path: self.0.clone(), id: stored.key_id })?;
        let nonce = Nonce::try_assume_unique_for_key(&stored.nonce).or(Err(KeyError::Altered))?;
        let secret = key.cipher.open_in_place(nonce, Aad::from(purpose), &mut stored.ciphertext);
        secret.ok().and_then(|bytes| String::from_utf8(bytes.to_vec()).ok()).ok_or(KeyError::Altered)
    }

    fn keys(&self, contents: io::Result<Vec<u8>>) -> Result<Vec<Key>, KeyError> {
        let contents = contents.map_err(|cause| KeyError::File { path: self.0.clone(), cause })?;
        let lines = contents.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii).filter(|line| !line.is_empty());
        lines.map(Key::derive).collect::<Option<_>>().ok_or_else(|| KeyError::Weak(self.0.clone()))
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[tokio::test]
    async fn a_secret_opens_for_its_purpose_alone_while_its_key_is_in_the_file() {
        let folder = tempfile::tempdir().unwrap();
        let file = KeyFile::at(folder.path().join("encryption.key"));
        let old = file.encrypt("here", "hunter2").await.unwrap();
        assert_ne!(file.encrypt("here", "hunter2").await.unwrap().ciphertext, old.ciphertext);
        assert!(matches!(file.decrypt("there", old.clone()).await, Err(KeyError::Altered)));

        let newer = "n".repeat(32);
        fs::write(&file.0, format!("{newer}\r\n{}", fs::read_to_string(&file.0).unwrap())).unwrap();
        let new = file.encrypt("here", "hunter3").await.unwrap();
        assert_eq!(file.decrypt("here", old.clone()).await.unwrap(), "hunter2");

        fs::write(&file.0, newer).unwrap();
        assert_eq!(file.decrypt("here", new).await.unwrap(), "hunter3");
        assert!(matches!(file.decrypt("here", old).await, Err(KeyError::Unknown { .. })));
        fs::write(&file.0, "short").unwrap();
        assert!(matches!(file.encrypt("here", "x").await, Err(KeyError::Weak(_))));
    }
}
