//! HTTP clients with the operator's proxy and certificate authorities, read from the variables that uv would read.

use std::{net::SocketAddr, path::Path, time::Duration};

use reqwest::{Client, ClientBuilder, NoProxy, Proxy, redirect};
use tokio_rustls::rustls::{
    ClientConfig, RootCertStore,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};

use crate::{Error, variables::Variables};

pub const USER_AGENT: &str = concat!("coilpen/", env!("CARGO_PKG_VERSION"));
const PROXY_VARIABLES: [&str; 3] = ["HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY"];
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const USUAL_READ_TIMEOUT_SECONDS: u64 = 30;

#[derive(Clone)]
pub struct Clients {
    variables: Variables,
    authorities: RootCertStore,
}

impl Clients {
    /// It blocks.
    pub fn new(variables: &Variables) -> Self {
        let loaded = match ["SSL_CERT_FILE", "SSL_CERT_DIR"].map(|name| variables.get(name).map(Path::new)) {
            [None, None] => rustls_native_certs::load_native_certs(),
            [file, folder] => rustls_native_certs::load_certs_from_paths(file, folder),
        };
        let mut authorities = RootCertStore::empty();
        authorities.add_parsable_certificates(loaded.certs);
        Self { variables: variables.clone(), authorities }
    }

    /// One that says nothing about who it is.
    pub fn anonymous(&self) -> Result<Client, Error> {
        self.finish(self.begin(self.tls(&RootCertStore::empty())?))
    }

    /// One that shows the operator's client certificate, if there is one.
    pub fn operators(&self) -> Result<Client, Error> {
        let tls = self.tls_as(&RootCertStore::empty(), self.variables.get("SSL_CLIENT_CERT").map(Path::new));
        self.finish(self.begin(tls.map_err(unusable)?))
    }

    /// One that finds `host` at these addresses, and never looks it up.
    pub fn pinned(&self, tls: ClientConfig, host: &str, addresses: &[SocketAddr]) -> Result<Client, Error> {
        self.finish(self.begin(tls).resolve_to_addrs(host, addresses))
    }

    pub fn has_proxy(&self) -> bool {
        PROXY_VARIABLES.iter().any(|name| self.text(name).is_some())
    }

    /// It also trusts a tenant's authorities, and says nothing about who it is.
    pub fn tls(&self, more: &RootCertStore) -> Result<ClientConfig, Error> {
        self.tls_as(more, None).map_err(unusable)
    }

    fn tls_as(
        &self,
        more: &RootCertStore,
        identity: Option<&Path>,
    ) -> Result<ClientConfig, Box<dyn std::error::Error>> {
        #[expect(
            deprecated,
            reason = "ring lacks post-quantum key exchange, but is the provider that tonic and sqlx use"
        )]
        let tls = ClientConfig::builder()
            .with_root_certificates(RootCertStore { roots: [&self.authorities.roots[..], &more.roots].concat() });
        Ok(match identity {
            Some(file) => {
                let chain = CertificateDer::pem_file_iter(file)?.collect::<Result<_, _>>()?;
                tls.with_client_auth_cert(chain, PrivateKeyDer::from_pem_file(file)?)?
            }
            None => tls.with_no_client_auth(),
        })
    }

    pub fn patience(&self) -> Duration {
        Duration::from_secs(
            self.text("UV_HTTP_TIMEOUT").and_then(|it| it.parse().ok()).unwrap_or(USUAL_READ_TIMEOUT_SECONDS),
        )
    }

    fn begin(&self, tls: ClientConfig) -> ClientBuilder {
        Client::builder()
            .tls_backend_preconfigured(tls)
            .user_agent(USER_AGENT)
            .redirect(redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(self.patience())
            .no_proxy()
    }

    fn finish(&self, mut builder: ClientBuilder) -> Result<Client, Error> {
        let [https, http, all] = PROXY_VARIABLES.map(|name| self.text(name));
        let proxies = [https.map(Proxy::https), http.map(Proxy::http), all.map(Proxy::all)];
        for proxy in proxies.into_iter().flatten() {
            let proxy = proxy.map_err(|error| unusable(error.without_url().into()))?;
            builder = builder.proxy(proxy.no_proxy(self.text("NO_PROXY").and_then(NoProxy::from_string)));
        }
        builder.build().map_err(|error| unusable(error.into()))
    }

    fn text(&self, name: &str) -> Option<&str> {
        self.variables.get(name).or_else(|| self.variables.get(&name.to_ascii_lowercase()))?.to_str()
    }
}

fn unusable(cause: Box<dyn std::error::Error>) -> Error {
    Error::Setting(format!("cannot use the proxy or the client certificate that is set for package indexes: {cause}"))
}
