"""Standard output and error: unbuffered, in order with each other, and whole again for each cell."""

from __future__ import annotations

import ctypes
import io
import os
import sys
from contextlib import suppress
from select import select
from typing import Any

from coilpen_runtime.channel import SANDBOX_DESCRIPTOR

from . import wire

_NAMES = {1: "stdout", 2: "stderr"}
_SPARES = {1: SANDBOX_DESCRIPTOR + 2, 2: SANDBOX_DESCRIPTOR + 3}
# Each is a round trip. Past this, the two streams are each in order but not with each other.
_MAX_SYNCS = 2000

_flush_c = ctypes.CDLL(None).fflush
_own: dict[int, io.TextIOWrapper] = {}
_last = 0
_syncs = 0


class _Pipe(io.FileIO):
    def write(self, data: Any) -> int:
        rest = memoryview(data).cast("B")
        size = len(rest)
        if size and _last != self.fileno():
            turn_to(self.fileno())
        while rest:
            written = super().write(rest)
            if written is None:  # A child process has made the pipe non-blocking.
                select([], [self], [])
            else:
                rest = rest[written:]
        return size

    def close(self) -> None:
        """Stay open. A wrapper that the code put around this closes it on being collected."""


def turn_to(descriptor: int) -> None:
    """Have the executor read what the other stream holds, before anything is written to this one."""
    global _last, _syncs
    previous, _last = _last, descriptor
    if previous not in (0, descriptor) and _syncs < _MAX_SYNCS:
        _syncs += 1
        wire.outputs.send({"frame": "sync"})


def is_own(descriptor: int) -> bool:
    """Whether Python's stream leads to the descriptor, as it does unless the code is capturing it."""
    return getattr(sys, _NAMES[descriptor], None) is _own.get(descriptor)


def install() -> None:
    """Take over the session's pipes."""
    for descriptor, spare in _SPARES.items():
        wire.copy_past_limit(descriptor, spare)
        _open(descriptor)


def flush() -> None:
    """Write out what C code holds, and any stream that the code has put in place of ours."""
    for name in _NAMES.values():
        with suppress(Exception):
            getattr(sys, name).flush()
    _flush_c(None)


def restore() -> None:
    """Undo whatever a cell did to the streams, so that the next one's output is not lost."""
    global _last, _syncs
    _last = _syncs = 0
    for descriptor, stream in _own.items():
        with suppress(OSError):  # The code has closed the spare as well.
            os.dup2(_SPARES[descriptor], descriptor)
        if stream.buffer is None:  # It was detached.
            _open(descriptor)
        setattr(sys, _NAMES[descriptor], _own[descriptor])
    if getattr(getattr(sys, "stdin", None), "closed", True):
        sys.stdin = io.StringIO()


def _open(descriptor: int) -> None:
    name = _NAMES[descriptor]
    pipe = _Pipe(descriptor, "w", closefd=False)
    pipe.name = f"<{name}>"
    stream = _own[descriptor] = io.TextIOWrapper(pipe, "utf-8", "backslashreplace", write_through=True)
    vars(stream)["mode"] = "w"
    setattr(sys, name, stream)
    setattr(sys, f"__{name}__", stream)
