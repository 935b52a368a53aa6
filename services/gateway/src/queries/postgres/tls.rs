//! libpq's TLS modes, on rustls.

use std::sync::Arc;

use coilpen_proto::v1::{PostgresDatabase, PostgresTlsMode};
use tokio::sync::OnceCell;
use tokio_postgres_rustls::MakeRustlsConnect;
use tokio_rustls::rustls::{
    ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
    client::{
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

async fn system_authorities() -> Arc<RootCertStore> {
    static ROOTS: OnceCell<Arc<RootCertStore>> = OnceCell::const_new();
    let load = async || {
        let found = tokio::task::spawn_blocking(|| rustls_native_certs::load_native_certs().certs).await;
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(found.unwrap_or_default());
        Arc::new(roots)
    };
    Arc::clone(ROOTS.get_or_init(load).await)
}

pub(super) async fn connector(database: &PostgresDatabase) -> MakeRustlsConnect {
    let mode = database.tls_mode();
    let roots = match mode {
        PostgresTlsMode::Disable | PostgresTlsMode::Prefer | PostgresTlsMode::Require => None,
        _ if database.ca_pem.is_empty() => Some(system_authorities().await),
        _ => Some(Arc::new(authorities(&database.ca_pem).unwrap_or_else(RootCertStore::empty))),
    };
    let builder = ClientConfig::builder();
    let algorithms = builder.crypto_provider().signature_verification_algorithms;
    let verifier = Verifier { roots, checks_name: mode != PostgresTlsMode::VerifyCa, algorithms };
    let config = builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier));
    MakeRustlsConnect::new(config.with_no_client_auth())
}

#[derive(Debug)]
struct Verifier {
    /// With none, any certificate will do.
    roots: Option<Arc<RootCertStore>>,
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
