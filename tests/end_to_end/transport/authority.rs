//! A certificate authority of one test's own.

use std::{io, sync::Arc};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair, SignatureAlgorithm};
use tokio::net::TcpStream;
use tokio_rustls::{
    TlsConnector,
    client::TlsStream,
    rustls::{ClientConfig, RootCertStore, crypto::ring},
};
use tonic::transport::{Certificate, Channel, ClientTlsConfig, Endpoint};

use super::{port, url};
use crate::harness::{Home, Server, unique};

/// The flags for the files that [`Authority::install`] writes.
pub const SERVE_TLS: [&str; 4] = ["--tls-cert-file", "tls/cert.pem", "--tls-key-file", "tls/key.pem"];
pub const TRUST: [&str; 2] = ["--tls-ca-file", "tls/ca.pem"];

pub struct Authority {
    issuer: CertifiedIssuer<'static, KeyPair>,
    params: CertificateParams,
}

/// A certificate and its key, in PEM.
pub struct Pair {
    pub cert: String,
    pub key: String,
}

impl Authority {
    pub fn new() -> Self {
        Self::root(authority_params(), KeyPair::generate().unwrap())
    }

    /// Another authority with the same name.
    pub fn namesake(&self, algorithm: &'static SignatureAlgorithm) -> Self {
        Self::root(self.params.clone(), KeyPair::generate_for(algorithm).unwrap())
    }

    fn root(params: CertificateParams, key: KeyPair) -> Self {
        Self { issuer: CertifiedIssuer::self_signed(params.clone(), key).unwrap(), params }
    }

    pub fn intermediate(&self) -> Self {
        let (params, key) = (authority_params(), KeyPair::generate().unwrap());
        Self { issuer: CertifiedIssuer::signed_by(params.clone(), key, &self.issuer).unwrap(), params }
    }

    /// A new authority, with a pair for this machine in the folder `tls`.
    pub fn install(home: &Home) -> Self {
        let authority = Self::new();
        authority.issue().write(home, "tls");
        home.write("tls/ca.pem", authority.pem());
        authority
    }

    pub fn pem(&self) -> String {
        self.issuer.pem()
    }

    pub fn own_pair(&self) -> Pair {
        Pair { cert: self.pem(), key: self.issuer.key().serialize_pem() }
    }

    pub fn issue(&self) -> Pair {
        self.issue_with(|_| {})
    }

    pub fn issue_with(&self, adjust: impl FnOnce(&mut CertificateParams)) -> Pair {
        let mut params = CertificateParams::new(["localhost".to_owned(), "127.0.0.1".to_owned()]).unwrap();
        adjust(&mut params);
        let key = KeyPair::generate().unwrap();
        Pair { cert: params.signed_by(&key, &self.issuer).unwrap().pem(), key: key.serialize_pem() }
    }

    /// A channel that trusts this authority alone.
    pub async fn channel(&self, server: &Server) -> Channel {
        let tls = ClientTlsConfig::new().ca_certificate(Certificate::from_pem(self.pem()));
        let endpoint = Endpoint::from_shared(url("https://127.0.0.1", server)).unwrap();
        endpoint.tls_config(tls).unwrap().connect().await.unwrap()
    }

    /// A full handshake that trusts this authority alone.
    pub async fn handshake(&self, server: &Server, protocols: &[&str]) -> io::Result<TlsStream<TcpStream>> {
        let mut roots = RootCertStore::empty();
        roots.add(self.issuer.der().clone()).unwrap();
        #[expect(deprecated, reason = "ring is the one provider in the build")]
        let builder = ClientConfig::builder_with_provider(Arc::new(ring::default_provider()));
        let mut config =
            builder.with_safe_default_protocol_versions().unwrap().with_root_certificates(roots).with_no_client_auth();
        config.alpn_protocols = protocols.iter().map(|name| name.as_bytes().to_vec()).collect();
        let connection = TcpStream::connect(("127.0.0.1", port(server))).await?;
        TlsConnector::from(Arc::new(config)).connect("localhost".try_into().unwrap(), connection).await
    }
}

fn authority_params() -> CertificateParams {
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.distinguished_name.push(DnType::CommonName, unique());
    params
}

impl Pair {
    pub fn write(&self, home: &Home, folder: &str) {
        home.write(&format!("{folder}/cert.pem"), &self.cert);
        home.write(&format!("{folder}/key.pem"), &self.key);
    }
}
