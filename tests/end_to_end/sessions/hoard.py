"""Holds memory in several processes, each of them well within the limit."""

import os
import time


def hoard(processes, mebibytes):
    for _ in range(processes):
        if os.fork() == 0:
            held = b"x" * (mebibytes << 20)
            time.sleep(240)
            os._exit(len(held))
