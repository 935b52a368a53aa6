"""Gives `multiprocessing` its locks in a sandbox that has no `/dev/shm` of its own.

Thread pools and progress bars use those locks too. A named semaphore is a file in `/dev/shm`, which on the landlock
tier is the host's and is out of reach. An unnamed one in shared memory does the same work.
"""

from __future__ import annotations

import ctypes
import sys
from typing import Any

_libc = ctypes.CDLL(None, use_errno=True)

_PAGE_BYTES = 4096
# Twice the size of a `sem_t` in glibc and musl, and one cache line.
_SLOT_BYTES = 64

# No page is ever given back, since nothing says when its last semaphore has gone.
_pages: list[Any] = []
_free: list[int] = []


def _new_semaphore(value: int) -> int:
    if not _free:
        from mmap import mmap  # noqa: PLC0415 - few runs come here

        _pages.append(ctypes.c_char.from_buffer(mmap(-1, _PAGE_BYTES)))
        start = ctypes.addressof(_pages[-1])
        _free.extend(range(start, start + _PAGE_BYTES, _SLOT_BYTES))
    address = _free.pop()
    if _libc.sem_init(ctypes.c_void_p(address), 1, ctypes.c_uint(value)):
        raise OSError(ctypes.get_errno(), "could not make a semaphore")
    return address


def use_unnamed() -> None:
    """Have every `multiprocessing` lock made from now on be an unnamed semaphore."""
    try:
        __import__("_multiprocessing")
        module: Any = sys.modules["_multiprocessing"]
        named = module.SemLock
    except (ImportError, AttributeError):
        return  # This interpreter was built without semaphores.

    def make(kind: int, value: int, maxvalue: int, name: str, unlink: bool) -> object:
        return named._rebuild(_new_semaphore(value), kind, maxvalue, None)

    vars(make).update(SEM_VALUE_MAX=named.SEM_VALUE_MAX, _rebuild=named._rebuild)
    module.SemLock = make
