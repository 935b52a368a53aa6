//! A certificate authority of one test's own.

use std::{io, sync::Arc};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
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

pub struct Authority(CertifiedIssuer<'static, KeyPair>);

/// A certificate and its key, in PEM.
pub struct Pair {
    pub cert: String,
    pub key: String,
}

impl Authority {
    pub fn new() -> Self {
        Self(CertifiedIssuer::self_signed(authority_params(), KeyPair::generate().unwrap()).unwrap())
    }

    pub fn intermediate(&self) -> Self {
        Self(CertifiedIssuer::signed_by(authority_params(), KeyPair::generate().unwrap(), &self.0).unwrap())
    }

    /// A new authority, with a pair for this machine in the folder `tls`.
    pub fn install(home: &Home) -> Self {
        let authority = Self::new();
        authority.issue().write(home, "tls");
        home.write("tls/ca.pem", authority.pem());
        authority
    }

    pub fn pem(&self) -> String {
        self.0.pem()
    }

    pub fn own_pair(&self) -> Pair {
        Pair { cert: self.pem(), key: self.0.key().serialize_pem() }
    }

    pub fn issue(&self) -> Pair {
        self.issue_with(|_| {})
    }

    pub fn issue_with(&self, adjust: impl FnOnce(&mut CertificateParams)) -> Pair {
        let mut params = CertificateParams::new(["localhost".to_owned(), "127.0.0.1".to_owned()]).unwrap();
        adjust(&mut params);
        let key = KeyPair::generate().unwrap();
        Pair { cert: params.signed_by(&key, &self.0).unwrap().pem(), key: key.serialize_pem() }
    }

    /// One connection, which a break does not replace unless the server still has this authority's certificate.
    pub async fn channel(&self, server: &Server) -> Channel {
        let tls = ClientTlsConfig::new().ca_certificate(Certificate::from_pem(self.pem()));
        let endpoint = Endpoint::from_shared(url("https://127.0.0.1", server)).unwrap();
        endpoint.tls_config(tls).unwrap().connect().await.unwrap()
    }

    /// A full handshake that trusts this authority alone.
    pub async fn handshake(&self, server: &Server, protocols: &[&str]) -> io::Result<TlsStream<TcpStream>> {
        let mut roots = RootCertStore::empty();
        roots.add(self.0.der().clone()).unwrap();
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
