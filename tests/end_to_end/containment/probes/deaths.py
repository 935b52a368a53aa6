"""Dies in ways that leave no traceback."""

import ctypes
import os
import resource


def _leave_no_core():
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def segfault():
    _leave_no_core()
    ctypes.string_at(0)


def abort():
    _leave_no_core()
    os.abort()


def spin():
    """The timeout comes before the real limit on a busy machine, so this brings the limit forward."""
    _leave_no_core()
    resource.setrlimit(resource.RLIMIT_CPU, (1, resource.getrlimit(resource.RLIMIT_CPU)[1]))
    while True:
        pass
