//! Sockets on this machine, each opened by the test.

use std::{
    fmt::Debug,
    fs,
    io::{self, ErrorKind},
    net::{TcpListener, UdpSocket},
    os::{
        linux::net::SocketAddrExt,
        unix::{
            fs::PermissionsExt,
            net::{SocketAddr, UnixDatagram, UnixListener},
        },
    },
};

use super::{
    host::Host,
    probe::{Probe, assert_all_done, assert_none_done},
};
use crate::harness::unique;

on_every_host!(and_in_sessions:
    a_tcp_listener_on_loopback_is_out_of_reach,
    a_udp_socket_on_loopback_is_out_of_reach,
    unix_sockets_are_out_of_reach,
    code_cannot_listen,
);

#[track_caller]
fn assert_nothing_came(arrival: io::Result<impl Debug>) {
    assert_eq!(arrival.unwrap_err().kind(), ErrorKind::WouldBlock);
}

async fn a_tcp_listener_on_loopback_is_out_of_reach(host: &Host) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let probe = Probe::new("network.tcp").with("port", listener.local_addr().unwrap().port());
    assert_none_done(&host.tenant().await.result(&probe).await);
    assert_nothing_came(listener.accept());
    assert_all_done(&host.control(&probe).await);
}

async fn a_udp_socket_on_loopback_is_out_of_reach(host: &Host) {
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    socket.set_nonblocking(true).unwrap();
    let probe = Probe::new("network.udp").with("port", socket.local_addr().unwrap().port());
    assert_none_done(&host.tenant().await.result(&probe).await);
    assert_nothing_came(socket.recv(&mut [0]));
    assert_all_done(&host.control(&probe).await);
}

async fn unix_sockets_are_out_of_reach(host: &Host) {
    let (folder, name) = (host.folder(), unique());
    let (stream_path, datagram_path) = (folder.join("s"), folder.join("d"));
    let by_name = UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()).unwrap();
    let (by_path, datagrams) = (UnixListener::bind(&stream_path).unwrap(), UnixDatagram::bind(&datagram_path).unwrap());
    for path in [&stream_path, &datagram_path] {
        fs::set_permissions(path, fs::Permissions::from_mode(0o777)).unwrap();
    }
    let probe = Probe::new("network.unix")
        .with("stream_path", stream_path.to_str())
        .with("datagram_path", datagram_path.to_str())
        .with("abstract_name", name);

    assert_none_done(&host.tenant().await.result(&probe).await);
    for listener in [&by_name, &by_path] {
        assert_nothing_came(listener.set_nonblocking(true).and_then(|()| listener.accept()));
    }
    assert_nothing_came(datagrams.set_nonblocking(true).and_then(|()| datagrams.recv(&mut [0])));
    assert_all_done(&host.control(&probe).await);
}

async fn code_cannot_listen(host: &Host) {
    let probe = Probe::new("network.listen");
    assert_none_done(&host.tenant().await.result(&probe).await);
    assert_all_done(&host.control(&probe).await);
}
