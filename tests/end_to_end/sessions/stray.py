"""Leaves a process behind, under a name by which the test can find it."""

import ctypes
import os
import time

PR_SET_NAME = 15


def leave_stray(name):
    is_named, say_so = os.pipe()
    if os.fork() == 0:
        ctypes.CDLL(None).prctl(PR_SET_NAME, name, 0, 0, 0)
        os.write(say_so, b"x")
        time.sleep(240)
        os._exit(0)
    os.read(is_named, 1)
