//! A package index on loopback, which serves a folder of wheels and source archives.

use std::{
    convert::Infallible,
    fs,
    path::PathBuf,
    sync::{Arc, Mutex},
};

use http::{Request, Response, header};
use http_body_util::Full;
use hyper::{
    body::{Bytes, Incoming},
    server::conn::http1,
    service::service_fn,
};
use hyper_util::rt::TokioIo;
use sha2::{Digest, Sha256};
use tokio::{net::TcpListener, sync::watch};
use tokio_rustls::{
    TlsAcceptor,
    rustls::{ServerConfig, pki_types::PrivateKeyDer},
};

pub const USERNAME: &str = "me";
pub const PASSWORD: &str = "s3cret";
const AUTHORIZATION: &str = "Basic bWU6czNjcmV0";

#[derive(Clone, Default)]
pub struct Behaviour {
    pub needs_login: bool,
    /// The answer to every request.
    pub status: Option<u16>,
    /// Where its pages say that files are, if not with it.
    pub links_to: Option<String>,
    /// Where a request for a file is sent on to.
    pub redirects_to: Option<String>,
    /// Requests for files wait for as long as this is set.
    pub stalls: bool,
}

#[derive(Clone)]
pub struct Index {
    pub origin: String,
    pub ca_pem: String,
    folder: PathBuf,
    behaviour: watch::Sender<Behaviour>,
    /// Each path that was asked for, and whether with any credential.
    requests: Arc<Mutex<Vec<(String, bool)>>>,
}

impl Index {
    pub async fn public(folder: PathBuf) -> Self {
        Self::start(folder, None).await
    }

    /// With TLS under an authority of its own, and a login.
    pub async fn private(folder: PathBuf) -> Self {
        let rcgen::CertifiedKey { cert, signing_key } =
            rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
        let key = PrivateKeyDer::Pkcs8(signing_key.serialize_der().into());
        #[expect(
            deprecated,
            reason = "ring lacks post-quantum key exchange, but is the provider that tonic and sqlx use"
        )]
        let config = ServerConfig::builder().with_no_client_auth().with_single_cert(vec![cert.der().clone()], key);
        let index = Self::start(folder, Some(Arc::new(config.unwrap()).into())).await;
        index.behave(|it| it.needs_login = true);
        Self { ca_pem: cert.pem(), ..index }
    }

    async fn start(folder: PathBuf, tls: Option<TlsAcceptor>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let origin = format!("{}://{}", if tls.is_some() { "https" } else { "http" }, listener.local_addr().unwrap());
        let index = Self {
            origin,
            ca_pem: String::new(),
            folder,
            behaviour: watch::Sender::default(),
            requests: Arc::default(),
        };
        let server = index.clone();
        tokio::spawn(async move {
            while let Ok((connection, _)) = listener.accept().await {
                let (server, tls) = (server.clone(), tls.clone());
                tokio::spawn(async move {
                    let service = service_fn(|request| async { Ok::<_, Infallible>(server.answer(request).await) });
                    let http = http1::Builder::new();
                    match tls {
                        Some(tls) => {
                            http.serve_connection(TokioIo::new(tls.accept(connection).await.ok()?), service).await.ok()
                        }
                        None => http.serve_connection(TokioIo::new(connection), service).await.ok(),
                    }
                });
            }
        });
        index
    }

    pub fn url(&self) -> String {
        format!("{}/simple", self.origin)
    }

    pub fn url_with_login(&self) -> String {
        self.url().replace("://", &format!("://{USERNAME}:{PASSWORD}@"))
    }

    pub fn behave(&self, change: impl FnOnce(&mut Behaviour)) {
        self.behaviour.send_modify(change);
    }

    pub fn was_asked_for(&self, part: &str) -> bool {
        self.requests.lock().unwrap().iter().any(|(path, _)| path.contains(part))
    }

    pub fn saw_a_credential(&self) -> bool {
        self.requests.lock().unwrap().iter().any(|&(_, has_credential)| has_credential)
    }

    pub fn forget_requests(&self) {
        self.requests.lock().unwrap().clear();
    }

    async fn answer(&self, request: Request<Incoming>) -> Response<Full<Bytes>> {
        let (path, credential) = (request.uri().path(), request.headers().get(header::AUTHORIZATION));
        self.requests.lock().unwrap().push((path.to_owned(), credential.is_some()));
        let is_file = path.starts_with("/files/");
        let behaviour = self.behaviour.subscribe().wait_for(|it| !(it.stalls && is_file)).await.unwrap().clone();
        let is_refused = behaviour.needs_login && credential.is_none_or(|it| it != AUTHORIZATION);
        let response = Response::builder();
        if let Some(status) = behaviour.status.or(is_refused.then_some(401)) {
            return response.status(status).body(Full::default()).unwrap();
        }
        if let Some(origin) = behaviour.redirects_to.filter(|_| is_file) {
            return response.status(302).header(header::LOCATION, origin + path).body(Full::default()).unwrap();
        }
        let body = match path.split('/').collect::<Vec<_>>()[..] {
            ["", "simple", project, ""] => self.page(project, behaviour.links_to.as_deref().unwrap_or("../../files")),
            ["", "files", name] => fs::read(self.folder.join(name)).ok(),
            _ => None,
        };
        let response =
            response.status(if body.is_some() { 200 } else { 404 }).header(header::CONTENT_TYPE, "text/html");
        response.body(body.unwrap_or_default().into()).unwrap()
    }

    fn page(&self, project: &str, files_at: &str) -> Option<Vec<u8>> {
        let names = fs::read_dir(&self.folder).ok()?.map(|entry| entry.unwrap().file_name().into_string().unwrap());
        let links = names.filter(|name| name.starts_with(&format!("{}-", project.replace('-', "_")))).map(|name| {
            let hash = hex::encode(Sha256::digest(fs::read(self.folder.join(&name)).unwrap()));
            format!("<a href=\"{files_at}/{name}#sha256={hash}\">{name}</a>")
        });
        Some(links.collect::<String>().into_bytes()).filter(|page| !page.is_empty())
    }
}
