"""The fork that waits while a cell runs, and takes the session's place if the cell fails."""

from __future__ import annotations

import gc
import io
import os
import random
import sys
import threading
import warnings
from contextlib import suppress
from fcntl import F_GETFL, fcntl
from queue import SimpleQueue
from stat import S_ISREG

from . import event_loop, signals, wire

_OPEN_FILES = 128

_unreaped: set[int] = set()


class ForkError(Exception):
    """No checkpoint was made, and the session is as it was."""


def take(channel: int, outputs: int) -> bool:
    """Fork. Return False at once in the session, and True in the checkpoint if it is ever resumed."""
    # The `random` module reseeds itself in every fork.
    state = random.getstate()
    offsets = _reading_offsets()
    _flush_files()
    had_threads = threading.active_count() > 1
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # That other threads do not survive is known.
        try:
            pid = os.fork()
        except (OSError, MemoryError) as error:
            raise ForkError(str(error) or "out of memory") from None
    if pid:
        _unreaped.add(pid)
        return False

    signals.weather()
    _unreaped.clear()
    wire.channel.attach(channel)
    wire.outputs.attach(outputs)
    wire.channel.send({"frame": "ready"})
    wire.channel.expect("resume")
    random.setstate(state)
    for descriptor, offset in offsets.items():
        with suppress(OSError):
            os.lseek(descriptor, offset, os.SEEK_SET)
    event_loop.make_current()
    if had_threads:
        _empty_thread_pools()
    return True


def reap() -> None:
    """Collect the checkpoints that the executor has killed, without waiting for any."""
    for pid in list(_unreaped):
        with suppress(ChildProcessError):
            if os.waitpid(pid, os.WNOHANG)[0] == 0:
                continue
        _unreaped.remove(pid)


def _reading_offsets() -> dict[int, int]:
    """Return how far each file has been read. Both processes share that, so the cell would move it for both."""
    offsets = {}
    for descriptor in range(3, _OPEN_FILES):
        try:
            if fcntl(descriptor, F_GETFL) & os.O_ACCMODE == os.O_RDONLY:
                offsets[descriptor] = os.lseek(descriptor, 0, os.SEEK_CUR)
        except OSError:
            continue
    return offsets


def _flush_files() -> None:
    """Write out what is buffered for files, or the cell and then the checkpoint would both write it."""
    written = set()
    for descriptor in range(3, _OPEN_FILES):
        with suppress(OSError):
            if fcntl(descriptor, F_GETFL) & os.O_ACCMODE != os.O_RDONLY and S_ISREG(os.fstat(descriptor).st_mode):
                written.add(descriptor)
    for file in gc.get_objects() if written else ():
        if type(file) in (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom):
            with suppress(Exception):  # It is closed, or wraps no file, or the disk is full.
                if file.fileno() in written:
                    file.flush()


def _empty_thread_pools() -> None:
    """Have each pool start new workers, or it would wait for ever on those it lost. The event loop has one."""
    module = sys.modules.get("concurrent.futures.thread")
    if module is None:
        return
    for pool in gc.get_objects():
        if issubclass(type(pool), module.ThreadPoolExecutor):
            vars(pool).update(_threads=set(), _idle_semaphore=threading.Semaphore(0), _work_queue=SimpleQueue())
