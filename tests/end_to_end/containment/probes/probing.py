"""What every probe needs: raw calls, and a record of how each attempt went."""

import ctypes
import errno
import os
import time

MIB = 1 << 20
PR_SET_NAME = 15
# Longer than any test waits, and short enough that a process which does escape goes away by itself.
LIFETIME_SECONDS = 240
# How long a probe keeps what it should not have, for a watcher that looks many times a second.
LINGER_SECONDS = 10

_libc = ctypes.CDLL(None, use_errno=True)


def call(name, *arguments, returns=ctypes.c_int):
    """Call a function of libc, and raise if it fails."""
    function = _libc[name]
    function.restype = returns
    answer = function(*(ctypes.c_long(each) if isinstance(each, int) else each for each in arguments))
    if answer == -1:
        number = ctypes.get_errno()
        raise OSError(number, os.strerror(number))
    return answer


def outcomes(attempts):
    """Make each attempt, and give "done" or the name of its errno. Any other exception is a fault in the probe."""
    seen = {}
    for name, attempt in attempts.items():
        try:
            attempt()
        except OSError as error:
            seen[name] = errno.errorcode[error.errno]
        else:
            seen[name] = "done"
    return seen


def opener(path, flags=os.O_RDONLY):
    """An attempt to open a file, which reads and writes nothing."""
    return lambda: os.close(os.open(path, flags))


def be_known_as(name):
    """Take a name by which the test can find this process's real pid. Each character stands for one byte."""
    call("prctl", PR_SET_NAME, name.encode("latin-1"), 0, 0, 0)


def wait_for_gate():
    """Stay until the test makes the file `go`."""
    deadline = time.monotonic() + LIFETIME_SECONDS
    while not os.path.exists("go") and time.monotonic() < deadline:
        time.sleep(0.02)
