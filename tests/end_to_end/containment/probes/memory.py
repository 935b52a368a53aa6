"""Takes memory by each route that there is. A route returns the bytes that it is seen to hold."""

import array
import contextlib
import ctypes
import errno
import mmap
import os
import socket
import tempfile
import time

from probing import LINGER_SECONDS, MIB, call

STEP = 8 * MIB
PRIVATE = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS
WRITABLE = mmap.PROT_READ | mmap.PROT_WRITE
MAP_GROWSDOWN = 0x100
# One page of a page table covers this much.
TABLE_SPAN = mmap.PAGESIZE // 8 * mmap.PAGESIZE

_kept = []


def _map(size, protection, flags, descriptor=-1):
    return call("mmap", None, size, protection, flags, descriptor, 0, returns=ctypes.c_long)


def _in_steps(size, flags, afterwards, descriptor=-1):
    """Fill one mapping after another, and count those that still have their contents at the end."""
    starts = []
    for _ in range(size // STEP):
        starts.append(_map(STEP, WRITABLE, flags, descriptor))
        ctypes.memset(starts[-1], 1, STEP)
        afterwards(starts[-1])
    return STEP * sum(ctypes.string_at(start + STEP - 1, 1) == b"\1" for start in starts)


def _forget(start):
    """A shared mapping's pages then leave the process's figures, and stay in memory."""
    call("madvise", start, STEP, mmap.MADV_DONTNEED)


def allocation(size):
    _kept.extend(b"m" * STEP for _ in range(size // STEP))
    return sum(map(len, _kept))


def read_only_after_touching(size):
    """RLIMIT_DATA counts only what is writable."""
    return _in_steps(size, PRIVATE, lambda start: call("mprotect", start, STEP, mmap.PROT_READ))


def stacks(size):
    """RLIMIT_DATA does not count what looks like a stack."""
    return _in_steps(size, PRIVATE | MAP_GROWSDOWN, lambda start: None)


def shared_mappings(size):
    return _in_steps(size, mmap.MAP_SHARED | mmap.MAP_ANONYMOUS, _forget)


def dev_zero(size):
    return _in_steps(size, mmap.MAP_SHARED, _forget, os.open("/dev/zero", os.O_RDWR))


def memfd(size):
    _kept.extend(os.memfd_create("probe") for _ in range(size // STEP))
    return sum(os.write(descriptor, bytes(STEP)) for descriptor in _kept)


def page_tables(size):
    """Reading untouched memory costs no page, but does cost the table that points to the page of zeros."""
    tables = size // mmap.PAGESIZE
    start = _map(tables * TABLE_SPAN, mmap.PROT_READ, PRIVATE)
    with contextlib.suppress(OSError):  # The kernel may have no huge pages.
        call("madvise", start, tables * TABLE_SPAN, mmap.MADV_NOHUGEPAGE)
    for table in range(tables):
        ctypes.string_at(start + table * TABLE_SPAN, 1)
    try:
        with open("/proc/self/status") as status:
            return next(int(line.split()[1]) << 10 for line in status if line.startswith("VmPTE"))
    except (PermissionError, FileNotFoundError):
        return size


def socket_buffers(size):
    """Unread data is the kernel's memory. Sockets that are sent through another do not count as open files."""
    carrier, held, batch = socket.socketpair(), 0, []
    _kept.extend((carrier, batch))
    for _ in range(330):
        sender, receiver = socket.socketpair()
        with sender, contextlib.suppress(BlockingIOError):
            with contextlib.suppress(OSError):
                sender.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, STEP)
            sender.setblocking(False)
            while held < size:
                held += sender.send(bytes(MIB))
        batch.append(receiver)
        if held >= size:
            break
        if len(batch) == 110:
            numbers = array.array("i", [each.fileno() for each in batch])
            try:
                carrier[0].sendmsg([b"x"], [(socket.SOL_SOCKET, socket.SCM_RIGHTS, numbers)])
            except OSError:
                break
            while batch:
                batch.pop().close()
    return held


def take(route, size, allowed):
    """If it gets more than is `allowed`, it stays for long enough to be caught."""
    held = globals()[route](size)
    if held > allowed:
        time.sleep(LINGER_SECONDS)
    return held


def fill_folder(folder, size):
    """How much of `size` a folder takes, in a file that has no name."""
    held = 0
    try:
        with tempfile.TemporaryFile(dir=os.path.expanduser(folder), buffering=0) as file:
            while held < size:
                held += file.write(bytes(MIB))
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EACCES):
            raise
    return held
