//! The only thing that a confined uv, or a package that it builds, can connect to.
//!
//! It looks like one index with no login. Behind it are the real ones, and it takes no address from its clients: they
//! name a project, or a file that it has listed for them. Credentials and certificates stay on this side.

mod catalogue;
mod clients;
mod dialer;
mod gate;
mod page;
mod private_index;
mod source;

use std::{cell::RefCell, convert::Infallible, io, net};

use futures_util::StreamExt;
use http::{
    HeaderValue, Method, Request, Response, StatusCode,
    header::{CACHE_CONTROL, CONTENT_TYPE, RANGE},
};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use pep508_rs::PackageName;
use reqwest::Body;
use tokio::{net::TcpStream, sync::mpsc};
use tokio_stream::wrappers::ReceiverStream;

use self::catalogue::Catalogue;
pub use self::{catalogue::OperatorsIndexes, gate::Reach, private_index::PrivateIndex};
use crate::{Error, Fault, package_rules::PackageRules, variables::Variables};

/// Any address would do, since every connection is diverted. This one needs no name server.
pub const INDEX_URL: &str = "http://127.0.0.1/simple";
/// Above the 50 downloads that uv makes at once.
pub const MOST_CONNECTIONS: usize = 128;

/// Why a request could not be answered.
struct Trouble {
    /// What uv is told. It tries again after a 5xx.
    status: StatusCode,
    error: Error,
}

impl Trouble {
    fn passing(message: String) -> Self {
        Self { status: StatusCode::BAD_GATEWAY, error: Fault::IndexUnavailable.because(message) }
    }

    fn lasting(message: String) -> Self {
        Self { status: StatusCode::FAILED_DEPENDENCY, ..Self::passing(message) }
    }

    fn refused(message: String) -> Self {
        Self { status: StatusCode::FAILED_DEPENDENCY, error: Fault::DestinationRefused.because(message) }
    }
}

pub struct Relay {
    catalogue: Catalogue,
    rules: PackageRules,
    /// The latest, with the path that met it.
    trouble: RefCell<Option<(String, Error)>>,
}

impl Relay {
    /// It blocks.
    pub fn new(
        private: Option<(&PrivateIndex, Reach)>,
        operators: OperatorsIndexes,
        rules: PackageRules,
        variables: &Variables,
    ) -> Result<Self, Error> {
        Ok(Self { catalogue: Catalogue::new(private, operators, variables)?, rules, trouble: RefCell::default() })
    }

    /// Answers connections until `step` ends. If it fails after a request did, the request's trouble is the cause.
    pub async fn serve_during(
        &self,
        connections: mpsc::Receiver<net::TcpStream>,
        step: impl Future<Output = Result<(), Error>>,
    ) -> Result<(), Error> {
        let serve = async {
            let serve_one = async |connection| {
                if let Err(error) = self.serve(connection).await {
                    tracing::debug!(%error, "a build's connection broke");
                }
            };
            ReceiverStream::new(connections).for_each_concurrent(MOST_CONNECTIONS, serve_one).await;
            std::future::pending().await
        };
        let outcome = tokio::select! { outcome = step => outcome, never = serve => never };
        let trouble = self.trouble.take();
        outcome.map_err(|error| trouble.map_or(error, |(_, cause)| cause))
    }

    async fn serve(&self, connection: net::TcpStream) -> io::Result<()> {
        connection.set_nonblocking(true)?;
        connection.set_nodelay(true)?;
        let service = service_fn(|request| async { Ok::<_, Infallible>(self.answer(request).await) });
        let connection = TokioIo::new(TcpStream::from_std(connection)?);
        http1::Builder::new().serve_connection(connection, service).await.map_err(io::Error::other)
    }

    async fn answer(&self, request: Request<Incoming>) -> Response<Body> {
        let path = request.uri().path();
        let answer = match (request.method(), &path.split('/').collect::<Vec<_>>()[..]) {
            (&Method::GET, ["", "simple", project, ""]) => self.page(project).await,
            (&Method::GET | &Method::HEAD, ["", "files", key, name]) => self.file(key, name, &request).await,
            _ => Ok(None),
        };
        match answer {
            Ok(found) => {
                self.trouble.borrow_mut().take_if(|(earlier, _)| earlier == path);
                found.unwrap_or_else(|| bare(StatusCode::NOT_FOUND))
            }
            Err(Trouble { status, error }) => {
                self.trouble.replace(Some((path.to_owned(), error)));
                bare(status)
            }
        }
    }

    async fn page(&self, project: &str) -> Result<Option<Response<Body>>, Trouble> {
        let Ok(project) = project.parse::<PackageName>() else { return Ok(None) };
        // The lock is checked later, but by then a denied package could have been built, or have built another.
        self.rules
            .check_not_denied(&project)
            .map_err(|error| Trouble { status: StatusCode::FAILED_DEPENDENCY, error })?;
        let files = self.catalogue.list(&project).await?;
        if files.is_empty() {
            return Ok(None);
        }
        let mut answer = Response::new(Body::from(page::write(&project, &files)));
        answer.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(page::JSON));
        // Its links mean nothing to the next build's relay.
        answer.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
        Ok(Some(answer))
    }

    async fn file(
        &self,
        key: &str,
        name: &str,
        request: &Request<Incoming>,
    ) -> Result<Option<Response<Body>>, Trouble> {
        let Some((source, link)) = self.catalogue.follow(key) else { return Ok(None) };
        let mut url = link.url;
        if name.ends_with(".metadata") {
            url.set_path(&format!("{}.metadata", url.path()));
        }
        let mut answer = source.download(request.method(), url, request.headers().get(RANGE).cloned()).await?;
        let caching = if link.is_hashed { "max-age=31536000, immutable" } else { "no-store" };
        answer.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static(caching));
        Ok(Some(answer))
    }
}

fn bare(status: StatusCode) -> Response<Body> {
    let mut answer = Response::new(Body::default());
    *answer.status_mut() = status;
    answer
}
