"""Gives sockets a `sendmsg` that needs only `send`.

A sandbox is refused the system call, which can carry descriptors. From Python 3.12 asyncio uses it merely to write
several buffers at once.
"""

from __future__ import annotations

import _socket
import socket
from collections.abc import Iterable
from typing import Any

from .pristine import BUILTINS

__builtins__ = BUILTINS

# About what a socket takes at once. Joining all that waits would copy a large upload again for each piece of it.
_JOINED_BYTES = 256 << 10


def _sendmsg(
    self: socket.socket, buffers: Iterable[Any], ancdata: Iterable[Any] = (), flags: int = 0, address: Any = None, /
) -> int:
    ancdata = list(ancdata)
    if ancdata or address is not None:
        return _socket.socket.sendmsg(self, buffers, ancdata, flags, address)
    # Callers that block are used to everything being sent.
    is_blocking = self.gettimeout() is None
    joined = bytearray()
    for buffer in buffers:
        view = memoryview(buffer).cast("B")
        joined += view if is_blocking else view[: _JOINED_BYTES - len(joined)]
    return self.send(joined, flags)


def install() -> None:
    """Replace the method, once, before any library is imported."""
    socket.socket.sendmsg = _sendmsg  # type: ignore[method-assign, assignment]
