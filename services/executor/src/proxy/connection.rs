//! One connection from a sandbox, and the destination of each request on it.

use std::{convert::Infallible, io, net, sync::Arc, time::Duration};

use coilpen_egress::{Host, Purpose, Rule};
use http::{
    Method, Request, Response,
    header::{HOST, UPGRADE},
    uri::Authority,
};
use http_body_util::{BodyExt, Either, Full, Limited};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use tokio::{io::AsyncWriteExt, net::TcpStream, sync::Mutex, time::timeout};

use super::{
    Client,
    answer::{Answer, Failure},
    forward::Forwarder,
    gate::Target,
    tunnel::Tunnel,
};
use crate::sdk;

/// It bounds a request's head, and what is read ahead of the destination.
const BUFFER_BYTES: usize = 64 << 10;
/// A client that is still silent by then is waiting to be greeted, which no HTTP client does.
const FIRST_BYTE_PATIENCE: Duration = Duration::from_secs(30);
/// Clients send a whole body before they read, so they hear of a refusal only if that much is taken from them.
const MOST_DISCARDED_BYTES: usize = 256 << 20;

const ONLY_HTTP: &str = "Only HTTP and HTTPS leave a sandbox, through the proxy that HTTPS_PROXY names. Use requests, \
                         urllib or httpx, or pass the proxy to the client. For a database, use a saved connection.";

#[derive(Default)]
struct State {
    forwarder: Forwarder,
    tunnel: Option<Tunnel>,
}

pub(super) async fn serve(client: Arc<Client>, stream: net::TcpStream) {
    if let Err(error) = converse(&client, stream).await {
        tracing::trace!(%error, "a connection to the proxy broke");
    }
}

async fn converse(client: &Client, stream: net::TcpStream) -> io::Result<()> {
    stream.set_nonblocking(true)?;
    stream.set_nodelay(true)?;
    let (mut stream, mut first) = (TcpStream::from_std(stream)?, [0]);
    let is_silent = match timeout(FIRST_BYTE_PATIENCE, stream.peek(&mut first)).await {
        Ok(Ok(0) | Err(_)) => return Ok(()),
        peeked => peeked.is_err(),
    };
    if is_silent || !first[0].is_ascii_alphabetic() {
        return stream.write_all(format!("{}\r\n", refuse_unknown(client)).as_bytes()).await;
    }

    let state = Mutex::new(State::default());
    let service = service_fn(|request| async { Ok::<_, Infallible>(answer(client, &state, request).await) });
    let mut builder = http1::Builder::new();
    builder.max_buf_size(BUFFER_BYTES).preserve_header_case(true).title_case_headers(true).auto_date_header(false);
    if let Err(error) = builder.serve_connection(TokioIo::new(stream), service).with_upgrades().await {
        if error.is_parse() && !error.is_parse_too_large() {
            refuse_unknown(client);
        }
        return Err(io::Error::other(error));
    }
    let Some(tunnel) = state.into_inner().tunnel else { return Ok(()) };
    tunnel.carry(&client.gate).await
}

/// The address that was given to `connect` is never read, so such a connection has no host to audit.
fn refuse_unknown(client: &Client) -> Failure {
    let unknown = Target { purpose: Purpose::Http, host: String::new(), port: 0 };
    client.gate.refuse(&unknown, Rule::Protocol.because(ONLY_HTTP)).into()
}

async fn answer(client: &Client, state: &Mutex<State>, mut request: Request<Incoming>) -> Answer {
    let Some(target) = target_of(&request) else { return decline(request, refuse_unknown(client)).await };
    let is_sdk = matches!(target.host.parse(), Ok(Host::Name(name)) if name == sdk::HOST);
    let is_tunnel = request.method() == Method::CONNECT;
    if let Some((shared, job, notes)) = client.execution.as_ref().filter(|_| is_sdk && !is_tunnel) {
        return shared.sdk.answer(request, job, notes).await.map(Either::Right);
    }
    let objection = if is_sdk {
        Some("That name is for code's own calls to the SDK's API, by plain HTTP as in GENESIS_API_BASE_URL.")
    } else if request.headers().contains_key(UPGRADE) {
        Some("A plain HTTP connection cannot be upgraded to another protocol. Use https:// or wss://.")
    } else if request.uri().scheme_str().is_some_and(|scheme| scheme != "http") {
        Some("The proxy forwards http:// URLs, and carries https:// ones by CONNECT. No other protocol leaves.")
    } else {
        None
    };
    if let Some(objection) = objection {
        return decline(request, client.gate.refuse(&target, Rule::Protocol.because(objection)).into()).await;
    }

    let mut state = state.lock().await;
    if is_tunnel {
        return match Tunnel::open(&client.gate, target, &mut request).await {
            Ok(tunnel) => {
                state.tunnel = Some(tunnel);
                Response::new(Either::Right(Full::default()))
            }
            Err(failure) => failure.into_answer(),
        };
    }
    match state.forwarder.link_to(&client.gate, target).await {
        Ok(link) => link.forward(request).await.unwrap_or_else(Failure::into_answer),
        Err(failure) => decline(request, failure).await,
    }
}

/// A client that knows of no proxy sends a bare path, and names its destination in `Host` alone.
fn target_of(request: &Request<Incoming>) -> Option<Target> {
    let from_header = || Authority::try_from(request.headers().get(HOST)?.as_bytes()).ok();
    let authority = request.uri().authority().cloned().or_else(from_header)?;
    let (purpose, usual_port) =
        if request.method() == Method::CONNECT { (Purpose::Tls, 443) } else { (Purpose::Http, 80) };
    // `port_u16` also gives nothing for a port that is out of range.
    let has_no_port = authority.as_str().trim_end_matches(':').ends_with(authority.host());
    let port = authority.port_u16().or(has_no_port.then_some(usual_port))?;
    Some(Target { purpose, host: authority.host().to_owned(), port })
}

async fn decline(request: Request<Incoming>, failure: Failure) -> Answer {
    let mut body = Limited::new(request.into_body(), MOST_DISCARDED_BYTES);
    while let Some(Ok(_)) = body.frame().await {}
    failure.into_answer()
}
