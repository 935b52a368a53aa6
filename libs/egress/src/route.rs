//! The way to a destination that has been approved.

use std::{
    io,
    net::{IpAddr, SocketAddr},
    time::Duration,
};

use tokio::{net::TcpStream, task::JoinSet, time::timeout};

use crate::{Host, Upstream};

pub(crate) const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// How long an address has before the next is tried beside it (RFC 8305).
const HEAD_START: Duration = Duration::from_millis(250);
const MOST_ATTEMPTS_AT_ONCE: usize = 4;

/// An approved destination.
#[derive(Clone, Debug)]
pub struct Route {
    pub(crate) host: Host,
    pub(crate) port: u16,
    /// Empty only for a name that the upstream proxy alone can resolve.
    pub(crate) addresses: Vec<IpAddr>,
    pub(crate) upstream: Option<Upstream>,
}

impl Route {
    /// Where it leads.
    pub fn host(&self) -> &Host {
        &self.host
    }

    /// Connects to one of the approved addresses, through the upstream proxy if there is one.
    pub async fn connect(&self) -> io::Result<TcpStream> {
        self.in_time(async {
            let Some(upstream) = &self.upstream else { return race(&self.addresses, self.port).await };
            if upstream.resolves_names {
                return upstream.tunnel(&self.host, self.port).await;
            }
            let mut outcome = Err(io::ErrorKind::AddrNotAvailable.into());
            for &address in &self.addresses {
                outcome = upstream.tunnel(&Host::Address(address), self.port).await;
                if outcome.is_ok() {
                    break;
                }
            }
            outcome
        })
        .await
    }

    /// Bounds a step of connecting, and names the destination in its error.
    pub(crate) async fn in_time<T>(&self, step: impl Future<Output = io::Result<T>>) -> io::Result<T> {
        let outcome = timeout(CONNECT_TIMEOUT, step).await.unwrap_or_else(|_| Err(io::ErrorKind::TimedOut.into()));
        outcome.map_err(|error| {
            io::Error::new(error.kind(), format!("cannot connect to {}: {error}", self.host.with_port(self.port)))
        })
    }
}

/// The first of the addresses to answer.
pub(crate) async fn race(addresses: &[IpAddr], port: u16) -> io::Result<TcpStream> {
    let (mut waiting, mut attempts) = (alternating(addresses).into_iter(), JoinSet::new());
    let mut first_error = None;
    loop {
        if attempts.len() < MOST_ATTEMPTS_AT_ONCE
            && let Some(address) = waiting.next()
        {
            attempts.spawn(TcpStream::connect(SocketAddr::new(address, port)));
        }
        match timeout(HEAD_START, attempts.join_next()).await {
            Ok(Some(Ok(Ok(stream)))) => return stream.set_nodelay(true).map(|()| stream),
            Ok(Some(Ok(Err(error)))) => first_error = first_error.or(Some(error)),
            Ok(None) => return Err(first_error.unwrap_or_else(|| io::ErrorKind::AddrNotAvailable.into())),
            Ok(Some(Err(_))) | Err(_) => {}
        }
    }
}

/// The two families in turn, so that one which drops every packet does not hold the other up.
fn alternating(addresses: &[IpAddr]) -> Vec<IpAddr> {
    let rank = |place: usize| addresses[..place].iter().filter(|it| it.is_ipv4() == addresses[place].is_ipv4()).count();
    let mut places: Vec<_> = (0..addresses.len()).collect();
    places.sort_by_key(|&place| rank(place));
    places.into_iter().map(|place| addresses[place]).collect()
}
