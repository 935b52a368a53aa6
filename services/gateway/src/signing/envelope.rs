//! The Dead Simple Signing Envelope, version 1: <https://github.com/secure-systems-lab/dsse>.

use base64::{
    Engine,
    engine::general_purpose::{STANDARD, STANDARD_NO_PAD, URL_SAFE, URL_SAFE_NO_PAD},
};
use ring::signature::Ed25519KeyPair;
use serde::{Deserialize, Serialize};

use super::PublicKey;

/// The payload type of an in-toto statement.
pub const IN_TOTO: &str = "application/vnd.in-toto+json";
/// Each is tried with each key, over the whole payload.
const MAX_SIGNATURES: usize = 64;

/// A payload and its signatures. Only [`Self::verify`] gives the payload out.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Envelope {
    payload: String,
    payload_type: String,
    signatures: Vec<Signature>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Signature {
    /// Only a hint, which nothing vouches for.
    keyid: Option<String>,
    sig: String,
}

/// What a trusted key has signed.
#[derive(Clone, Debug)]
pub struct Verified {
    /// The bytes that were signed.
    pub payload: Vec<u8>,
    /// The key that signed them.
    pub key: PublicKey,
}

/// Why an envelope was not accepted.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum EnvelopeError {
    /// It could not be decoded.
    #[error("it is not a DSSE envelope: {0}")]
    Malformed(String),
    /// No signature holds.
    #[error("its signature does not match: it has been changed since it was signed")]
    Altered,
    /// No signature holds, and none claims to be from a trusted key.
    #[error("no trusted key has signed it{}", .0.as_ref().map(|id| format!("; it names the key {id:?}")).unwrap_or_default())]
    Untrusted(Option<String>),
    /// It was signed as something else.
    #[error("its payload has the type {found:?}, not {wanted:?}")]
    WrongType {
        /// What it says.
        found: String,
        /// What was asked for.
        wanted: &'static str,
    },
}

impl Envelope {
    pub(super) fn sign(payload_type: &str, payload: &[u8], pair: &Ed25519KeyPair, key: &PublicKey) -> Self {
        let sig = STANDARD.encode(pair.sign(&pre_authentication_encoding(payload_type, payload)));
        let signatures = vec![Signature { keyid: Some(key.id()), sig }];
        Self { payload: STANDARD.encode(payload), payload_type: payload_type.to_owned(), signatures }
    }

    /// Reads the JSON form.
    pub fn from_json(json: &[u8]) -> Result<Self, EnvelopeError> {
        serde_json::from_slice(json).map_err(|error| EnvelopeError::Malformed(error.to_string()))
    }

    /// The JSON form, on one line.
    pub fn to_json(&self) -> String {
        serde_json::json!(self).to_string()
    }

    /// The id of the key that claims to have signed first.
    pub fn key_id(&self) -> Option<&str> {
        self.signatures.first()?.keyid.as_deref()
    }

    /// The payload, if one of `trusted` has signed it as a `wanted`.
    pub fn verify(&self, wanted: &'static str, trusted: &[PublicKey]) -> Result<Verified, EnvelopeError> {
        if self.signatures.len() > MAX_SIGNATURES {
            return Err(EnvelopeError::Malformed(format!("it has more than {MAX_SIGNATURES} signatures")));
        }
        let payload = decode("payload", &self.payload)?;
        let signatures: Vec<_> = self.signatures.iter().map(|one| decode("sig", &one.sig)).collect::<Result<_, _>>()?;
        let message = pre_authentication_encoding(&self.payload_type, &payload);
        match trusted.iter().find(|key| signatures.iter().any(|signature| key.signed(&message, signature))) {
            Some(key) if self.payload_type == wanted => Ok(Verified { payload, key: key.clone() }),
            Some(_) => Err(EnvelopeError::WrongType { found: self.payload_type.clone(), wanted }),
            None if trusted.iter().any(|key| self.key_id() == Some(&key.id())) => Err(EnvelopeError::Altered),
            None => Err(EnvelopeError::Untrusted(self.key_id().map(|id| id.chars().take(64).collect()))),
        }
    }

    /// The payload, whoever wrote it.
    pub(crate) fn unverified_payload(&self) -> Result<Vec<u8>, EnvelopeError> {
        decode("payload", &self.payload)
    }
}

fn pre_authentication_encoding(payload_type: &str, payload: &[u8]) -> Vec<u8> {
    [format!("DSSEv1 {} {payload_type} {} ", payload_type.len(), payload.len()).as_bytes(), payload].concat()
}

/// A verifier must accept both alphabets.
fn decode(field: &str, text: &str) -> Result<Vec<u8>, EnvelopeError> {
    let decoded = [STANDARD, URL_SAFE, STANDARD_NO_PAD, URL_SAFE_NO_PAD].iter().find_map(|way| way.decode(text).ok());
    decoded.ok_or_else(|| EnvelopeError::Malformed(format!("its `{field}` is not base64")))
}

#[cfg(test)]
mod tests {
    use ring::signature::KeyPair;

    use super::*;

    fn signed(seed: u8, payload: &[u8]) -> (Envelope, PublicKey) {
        let pair = Ed25519KeyPair::from_seed_unchecked(&[seed; 32]).unwrap();
        let key = PublicKey(pair.public_key().as_ref().to_vec());
        (Envelope::sign(IN_TOTO, payload, &pair, &key), key)
    }

    #[test]
    fn the_encoding_is_that_of_the_protocols_test_vector() {
        let encoded = pre_authentication_encoding("http://example.com/HelloWorld", b"hello world");
        assert_eq!(encoded, b"DSSEv1 29 http://example.com/HelloWorld 11 hello world");
    }

    #[test]
    fn only_the_key_decides_and_no_signed_byte_can_change() {
        let ((envelope, key), (_, other)) = (signed(1, b"???>>>~"), signed(2, b""));
        let (json, keys) = (envelope.to_json(), [other.clone(), key.clone()]);
        let check = |json: &[u8]| Envelope::from_json(json)?.verify(IN_TOTO, &keys).map(|verified| verified.payload);
        assert_eq!(check(json.as_bytes()).unwrap(), b"???>>>~");
        assert_eq!(check(json.replace("Pz8/Pj4+fg==", "Pz8_Pj4-fg").as_bytes()).unwrap(), b"???>>>~");
        assert_eq!(envelope.verify(IN_TOTO, &[other]).unwrap_err(), EnvelopeError::Untrusted(Some(key.id())));
        assert!(matches!(envelope.verify("text/plain", &keys), Err(EnvelopeError::WrongType { .. })));

        let hint = json.find("keyid").unwrap();
        let hint = hint..hint + r#"keyid":""#.len() + 64;
        for place in (0..json.len()).filter(|place| !hint.contains(place)) {
            let mut changed = json.clone().into_bytes();
            changed[place] ^= 1;
            assert!(check(&changed).is_err(), "byte {place} of {json}");
        }
    }
}
