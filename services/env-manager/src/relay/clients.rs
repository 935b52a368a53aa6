//! HTTP clients with the operator's proxy and certificate authorities, read from the variables that uv would read.

use std::{path::Path, time::Duration};

use reqwest::{Client, NoProxy, Proxy, redirect};
use tokio_rustls::rustls::{
    ClientConfig, RootCertStore,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};

use crate::{Error, variables::Variables};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const USUAL_READ_TIMEOUT_SECONDS: u64 = 30;

pub struct Clients<'a> {
    variables: &'a Variables,
    authorities: RootCertStore,
}

impl<'a> Clients<'a> {
    /// It blocks.
    pub fn new(variables: &'a Variables) -> Self {
        let loaded = match ["SSL_CERT_FILE", "SSL_CERT_DIR"].map(|name| variables.get(name).map(Path::new)) {
            [None, None] => rustls_native_certs::load_native_certs(),
            [file, folder] => rustls_native_certs::load_certs_from_paths(file, folder),
        };
        let mut authorities = RootCertStore::empty();
        authorities.add_parsable_certificates(loaded.certs);
        Self { variables, authorities }
    }

    /// One that also trusts a tenant's authorities, and says nothing about who it is.
    pub fn anonymous(&self, more: &RootCertStore) -> Result<Client, Error> {
        self.build(more, None).map_err(unusable)
    }

    /// One that shows the operator's client certificate, if there is one.
    pub fn operators(&self) -> Result<Client, Error> {
        self.build(&RootCertStore::empty(), self.variables.get("SSL_CLIENT_CERT").map(Path::new)).map_err(unusable)
    }

    fn build(&self, more: &RootCertStore, identity: Option<&Path>) -> Result<Client, Box<dyn std::error::Error>> {
        #[expect(
            deprecated,
            reason = "ring lacks post-quantum key exchange, but is the provider that tonic and sqlx use"
        )]
        let tls = ClientConfig::builder()
            .with_root_certificates(RootCertStore { roots: [&self.authorities.roots[..], &more.roots].concat() });
        let tls = match identity {
            Some(file) => {
                let chain = CertificateDer::pem_file_iter(file)?.collect::<Result<_, _>>()?;
                tls.with_client_auth_cert(chain, PrivateKeyDer::from_pem_file(file)?)?
            }
            None => tls.with_no_client_auth(),
        };
        let patience =
            self.text("UV_HTTP_TIMEOUT").and_then(|it| it.parse().ok()).unwrap_or(USUAL_READ_TIMEOUT_SECONDS);
        let mut builder = Client::builder()
            .tls_backend_preconfigured(tls)
            .user_agent(concat!("coilpen/", env!("CARGO_PKG_VERSION")))
            .redirect(redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(Duration::from_secs(patience))
            .no_proxy();
        let proxies = [
            self.text("HTTPS_PROXY").map(Proxy::https),
            self.text("HTTP_PROXY").map(Proxy::http),
            self.text("ALL_PROXY").map(Proxy::all),
        ];
        for proxy in proxies.into_iter().flatten() {
            let proxy = proxy.map_err(reqwest::Error::without_url)?;
            builder = builder.proxy(proxy.no_proxy(self.text("NO_PROXY").and_then(NoProxy::from_string)));
        }
        Ok(builder.build()?)
    }

    fn text(&self, name: &str) -> Option<&str> {
        self.variables.get(name).or_else(|| self.variables.get(&name.to_ascii_lowercase()))?.to_str()
    }
}

fn unusable(cause: Box<dyn std::error::Error>) -> Error {
    Error::Setting(format!("cannot use the proxy or the client certificate that is set for package indexes: {cause}"))
}
