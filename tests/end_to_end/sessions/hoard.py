"""Holds memory in several processes, each of them well within the limit."""

import os
import time

_filled, _tell = os.pipe()


def hoard(processes, mebibytes):
    for _ in range(processes):
        if os.fork() == 0:
            held = b"x" * (mebibytes << 20)
            os.write(_tell, b".")
            time.sleep(240)
            os._exit(len(held))


def settle(processes):
    for _ in range(processes):
        os.read(_filled, 1)
