//! The certificate that a service presents, kept in step with its files.

use std::{
    path::PathBuf,
    sync::{Arc, PoisonError, RwLock, Weak},
    thread,
    time::Duration,
};

use anyhow::{Context, anyhow, bail};
use tokio_rustls::rustls::{
    Error,
    crypto::ring,
    server::{ClientHello, ResolvesServerCert},
    sign::CertifiedKey,
};
use tracing::{info, warn};

use super::pem::PemFile;
use crate::{describe, settings::Listening};

/// The contents are compared, because a swapped link or a network file system gives no event or reliable time.
const CHECK_EVERY: Duration = Duration::from_secs(1);

pub struct Files {
    chain: PathBuf,
    key: PathBuf,
}

impl Files {
    /// Nothing if TLS is off.
    pub fn named_in(settings: &Listening) -> anyhow::Result<Option<Self>> {
        match (settings.tls_cert_file.clone(), settings.tls_key_file.clone()) {
            (Some(chain), Some(key)) => Ok(Some(Self { chain, key })),
            (None, None) => Ok(None),
            (Some(_), None) => bail!("--tls-cert-file needs --tls-key-file too"),
            (None, Some(_)) => bail!("--tls-key-file needs --tls-cert-file too"),
        }
    }

    fn load(&self) -> anyhow::Result<CertifiedKey> {
        let (chain_path, key_path) = (self.chain.display(), self.key.display());
        let chain = PemFile::read(&self.chain)?.certificates()?;
        let key = ring::sign::any_supported_type(&PemFile::read(&self.key)?.key()?).map_err(|_| {
            anyhow!(
                "the key in {key_path} is damaged, or is not RSA of 2048 to 4096 bits, ECDSA P-256 or P-384, or Ed25519"
            )
        })?;
        let pair = CertifiedKey::new(chain, key);
        match pair.keys_match() {
            Ok(()) => Ok(pair),
            Err(Error::InconsistentKeys(_)) => bail!(
                "the key in {key_path} does not belong to the first certificate in {chain_path}; \
                 the server's own certificate comes first, and then its issuers"
            ),
            Err(error) => bail!("the first certificate in {chain_path} is not valid X.509 version 3 ({error})"),
        }
    }
}

#[derive(Debug)]
pub struct Certificate(RwLock<Arc<CertifiedKey>>);

impl Certificate {
    /// Loads the files, and follows them for as long as the result is in use.
    pub fn follow(files: Files) -> anyhow::Result<Arc<Self>> {
        let certificate = Arc::new(Self(RwLock::new(Arc::new(files.load().context("cannot serve TLS")?))));
        let weak = Arc::downgrade(&certificate);
        thread::Builder::new().name("certificate".to_owned()).spawn(move || keep_current(&weak, &files))?;
        Ok(certificate)
    }

    fn current(&self) -> Arc<CertifiedKey> {
        Arc::clone(&self.0.read().unwrap_or_else(PoisonError::into_inner))
    }
}

impl ResolvesServerCert for Certificate {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        Some(self.current())
    }
}

/// A renewal writes two files, so a bad pair may be only half of one. The last good pair stays until there is another.
fn keep_current(certificate: &Weak<Certificate>, files: &Files) {
    let mut complaint = None;
    loop {
        thread::sleep(CHECK_EVERY);
        let Some(certificate) = certificate.upgrade() else { return };
        match files.load().map_err(|error| describe(&error)) {
            Ok(pair) if complaint.take().is_some() || pair.cert != certificate.current().cert => {
                *certificate.0.write().unwrap_or_else(PoisonError::into_inner) = Arc::new(pair);
                info!(path = %files.chain.display(), "reloaded the TLS certificate");
            }
            Err(error) if complaint.as_ref() != Some(&error) => {
                warn!(error, "cannot reload the TLS certificate, so the previous one stays in use");
                complaint = Some(error);
            }
            _ => {}
        }
    }
}
