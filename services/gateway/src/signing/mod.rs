//! Signs statements with Ed25519, in DSSE envelopes that anyone can verify with the public key alone.

mod envelope;
mod keys;
mod pem;
mod public_key;

use std::io::{self, Read};

pub use envelope::{Envelope, EnvelopeError, IN_TOTO, Verified};
pub(crate) use keys::{Keys, Signer};
pub use public_key::{PublicKey, PublicKeyError};
use sha2::{Digest, Sha256};

/// The digest by which a statement names a file among its subjects.
pub fn sha256_of(mut file: impl Read) -> io::Result<String> {
    let (mut digest, mut buffer) = (Sha256::new(), vec![0; 64 << 10]);
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(hex::encode(digest.finalize())),
            length => digest.update(&buffer[..length]),
        }
    }
}
