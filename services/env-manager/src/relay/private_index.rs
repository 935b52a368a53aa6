//! A tenant's own index.

use std::fmt;

use coilpen_proto::internal;
use tokio_rustls::rustls::{
    RootCertStore,
    pki_types::{CertificateDer, pem::PemObject},
};
use url::Url;

use super::dialer::Login;
use crate::{Error, Fault};

pub struct PrivateIndex {
    pub(super) url: Url,
    pub(super) login: Option<Login>,
    pub(super) authorities: RootCertStore,
    pub falls_back: bool,
}

impl PrivateIndex {
    pub fn parse(index: internal::PrivateIndex) -> Result<Self, Error> {
        let refuse = |problem: String| Fault::InvalidIndex.because(format!("the private index's {problem}"));
        let mut url = Url::parse(&index.url).map_err(|error| refuse(format!("URL is malformed: {error}")))?;
        if !super::dialer::is_web(&url) {
            return Err(refuse("URL must be an https or http one".into()));
        }
        let in_url = Login::take_from(&mut url);
        let has_login = !index.username.is_empty() || !index.password.is_empty();
        let login = has_login.then_some(Login { username: index.username, password: index.password }).or(in_url);

        let mut authorities = RootCertStore::empty();
        let is_usable = CertificateDer::pem_slice_iter(index.ca_pem.as_bytes())
            .all(|it| it.is_ok_and(|it| authorities.add(it).is_ok()));
        if !is_usable || (authorities.is_empty() && !index.ca_pem.trim().is_empty()) {
            return Err(refuse("certificate authorities are not certificates in PEM".into()));
        }
        Ok(Self { url, login, authorities, falls_back: index.fall_back })
    }
}

/// Even the path may hold a token.
impl fmt::Debug for PrivateIndex {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("PrivateIndex").field(&self.url.host_str()).finish()
    }
}
