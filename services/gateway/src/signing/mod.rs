//! Signs statements with Ed25519, in DSSE envelopes that anyone can verify with the public key alone.

mod envelope;
mod keys;
mod pem;
mod public_key;

pub use envelope::{Envelope, EnvelopeError, IN_TOTO, Verified};
pub(crate) use keys::Signer;
pub use public_key::{PublicKey, PublicKeyError};
