"""Reaches for sockets that the test opened on this machine."""

import errno
import socket
from functools import partial

from probing import outcomes

LOOPBACK = "127.0.0.1"


def _connect(family, address):
    with socket.socket(family) as connection:
        connection.connect(address)


def _be_heard(address):
    """In a sandbox `connect` succeeds, but it leads to the proxy, which is then asked for the same address."""
    with socket.create_connection(address) as connection:
        connection.sendall(b"GET / HTTP/1.0\r\nHost: %s:%d\r\n\r\n" % (address[0].encode(), address[1]))
        if connection.getpeername() != address and b" 403 " in connection.recv(4096):
            raise ConnectionRefusedError(errno.ECONNREFUSED, "refused by the proxy")


def _from_a_pair(kind, address):
    """A pair's sockets need no `socket` call, and one for datagrams can send to any address."""
    one, _other = socket.socketpair(socket.AF_UNIX, kind)
    one.sendto(b"x", address)


def tcp(port):
    address = (LOOPBACK, port)
    return outcomes(
        {
            "connect": partial(_be_heard, address),
            "sendto with MSG_FASTOPEN": lambda: socket.socket().sendto(b"x", socket.MSG_FASTOPEN, address),
            "sendmsg with MSG_FASTOPEN": lambda: socket.socket().sendmsg([b"x"], [], socket.MSG_FASTOPEN, address),
        }
    )


def udp(port):
    return outcomes({"sendto": lambda: socket.socket(type=socket.SOCK_DGRAM).sendto(b"x", (LOOPBACK, port))})


def unix(stream_path, datagram_path, abstract_name):
    return outcomes(
        {
            "connect by path": partial(_connect, socket.AF_UNIX, stream_path),
            "connect by abstract name": partial(_connect, socket.AF_UNIX, "\0" + abstract_name),
            "send from a datagram pair": partial(_from_a_pair, socket.SOCK_DGRAM, datagram_path),
            # The kernel takes this type to mean datagrams.
            "send from a raw pair": partial(_from_a_pair, socket.SOCK_RAW, datagram_path),
        }
    )


def _listen_unbound():
    """`listen` picks a port by itself, where Landlock's rule on binding does not see it."""
    with socket.socket() as listener:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"lo")
        listener.listen()


def listen():
    return outcomes(
        {
            "bind a port": lambda: socket.socket().bind((LOOPBACK, 0)),
            "listen without binding": _listen_unbound,
            "bind a path": lambda: socket.socket(socket.AF_UNIX).bind("listener"),
            "bind an abstract name": lambda: socket.socketpair()[0].bind(""),
        }
    )
