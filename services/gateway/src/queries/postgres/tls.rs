//! libpq's TLS modes, on rustls.

use std::{io, sync::Arc};

use coilpen_proto::v1::{PostgresDatabase, PostgresTlsMode};
use tokio_postgres_rustls::MakeRustlsConnect;
use tokio_rustls::rustls::{
    ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
    client::{
        Resumption,
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
        verify_server_cert_signed_by_trust_anchor, verify_server_name,
    },
    crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature},
    pki_types::{CertificateDer, ServerName, UnixTime, pem::PemObject},
    server::ParsedCertificate,
};

/// `None` unless the text has certificates, and all of them are sound.
pub(in crate::queries) fn authorities(pem: &str) -> Option<RootCertStore> {
    let mut roots = RootCertStore::empty();
    for certificate in CertificateDer::pem_slice_iter(pem.as_bytes()) {
        roots.add(certificate.ok()?).ok()?;
    }
    (!roots.is_empty()).then_some(roots)
}

pub(super) async fn connector(database: &PostgresDatabase) -> io::Result<MakeRustlsConnect> {
    let mut config = ClientConfig::clone(&*coilpen_egress::tls_config().await?);
    let mode = database.tls_mode();
    let roots = match mode {
        PostgresTlsMode::Disable | PostgresTlsMode::Prefer | PostgresTlsMode::Require => None,
        _ if database.ca_pem.is_empty() => return Ok(MakeRustlsConnect::new(config)),
        _ => Some(authorities(&database.ca_pem).unwrap_or_else(RootCertStore::empty)),
    };
    let algorithms = config.crypto_provider().signature_verification_algorithms;
    let verifier = Verifier { roots, checks_name: mode != PostgresTlsMode::VerifyCa, algorithms };
    config.dangerous().set_certificate_verifier(Arc::new(verifier));
    // A resumed session skips the verifier, so none may be shared with a connection that has another.
    config.resumption = Resumption::disabled();
    Ok(MakeRustlsConnect::new(config))
}

#[derive(Debug)]
struct Verifier {
    /// With none, any certificate will do.
    roots: Option<RootCertStore>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if let Some(roots) = &self.roots {
            let certificate = ParsedCertificate::try_from(certificate)?;
            verify_server_cert_signed_by_trust_anchor(&certificate, roots, intermediates, now, self.algorithms.all)?;
            if self.checks_name {
                verify_server_name(&certificate, name)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
