"""The fork that waits while a cell runs, and takes the session's place if the cell fails."""

from __future__ import annotations

import gc
import os
import random
import sys
import threading
import warnings
from contextlib import suppress
from fcntl import F_GETFL, fcntl
from queue import SimpleQueue
from stat import S_ISREG

from coilpen_runtime.shutdown import flush_files

from . import event_loop, signals, wire

_OPEN_FILES = 128

_unreaped: set[int] = set()


class ForkError(Exception):
    """No checkpoint was made, and the session is as it was."""


def take(channel: int, outputs: int) -> bool:
    """Fork. Return False at once in the session, and True in the checkpoint if it is ever resumed."""
    # The `random` module reseeds itself in every fork.
    state = random.getstate()
    # Both processes share a file's offset, so the cell would move it for both. Both would write what is buffered.
    offsets, is_writing = _open_files()
    if is_writing:
        flush_files()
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


def _open_files() -> tuple[dict[int, int], bool]:
    """Return how far each file has been read, and whether any is open for writing."""
    offsets, is_writing = {}, False
    for descriptor in range(3, _OPEN_FILES):
        try:
            if fcntl(descriptor, F_GETFL) & os.O_ACCMODE == os.O_RDONLY:
                offsets[descriptor] = os.lseek(descriptor, 0, os.SEEK_CUR)
            elif S_ISREG(os.fstat(descriptor).st_mode):
                is_writing = True
        except OSError:
            continue
    return offsets, is_writing


def _empty_thread_pools() -> None:
    """Have each pool start new workers, or it would wait for ever on those it lost. The event loop has one."""
    module = sys.modules.get("concurrent.futures.thread")
    if module is None:
        return
    for pool in gc.get_objects():
        if issubclass(type(pool), module.ThreadPoolExecutor):
            vars(pool).update(_threads=set(), _idle_semaphore=threading.Semaphore(0), _work_queue=SimpleQueue())
