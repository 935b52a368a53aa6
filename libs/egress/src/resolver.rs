//! Looks names up with the system's resolver.

use std::{
    io,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, ToSocketAddrs},
    time::Duration,
};

use tokio::{sync::Semaphore, time::timeout};

use crate::{Host, Refusal, Rule};

const PATIENCE: Duration = Duration::from_secs(10);
const MOST_ADDRESSES: usize = 32;

/// A lookup cannot be cancelled, and holds one of the threads that all blocking work shares.
static LOOKUPS: Semaphore = Semaphore::const_new(128);

/// At least one address.
pub(crate) async fn resolve(host: &Host) -> Result<Vec<IpAddr>, Refusal> {
    let name = match host {
        Host::Address(address) => return Ok(vec![*address]),
        Host::Name(name) => name,
    };
    let unresolved = |why| Rule::Unresolved.because(format!("{name} could not be resolved: {why}."));
    // RFC 6761 fixes the answers for two domains.
    let found = match name.rsplit('.').next() {
        Some("localhost") => return Ok(vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()]),
        Some("invalid") => Ok(Vec::new()),
        _ => timeout(PATIENCE, look_up(name.clone())).await.map_err(|_| unresolved("no answer came in time".into()))?,
    };
    match found {
        Ok(addresses) if addresses.is_empty() => Err(unresolved("it has no address".to_owned())),
        found => found.map_err(|error| unresolved(error.to_string())),
    }
}

async fn look_up(name: String) -> io::Result<Vec<IpAddr>> {
    let turn = LOOKUPS.acquire().await;
    tokio::task::spawn_blocking(move || {
        let _turn = turn;
        Ok((name, 0).to_socket_addrs()?.map(|found| found.ip().to_canonical()).take(MOST_ADDRESSES).collect())
    })
    .await?
}
