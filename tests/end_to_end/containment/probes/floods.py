"""Asks for many more threads, processes and refused calls than a run should, and then stops."""

import contextlib
import os
import subprocess
import sys
import threading

from probing import call, outcomes


def threads(starters, each):
    """Several threads start others at once, to catch a count that lags. Returns how many were alive together."""
    threading.stack_size(256 << 10)
    together, release = threading.Barrier(starters), threading.Event()

    def start_many():
        together.wait()
        for _ in range(each):
            with contextlib.suppress(RuntimeError):
                threading.Thread(target=release.wait).start()
        # No starter leaves, and so makes room, before the count.
        done.wait()
        release.wait()

    done = threading.Barrier(starters + 1)
    for _ in range(starters):
        threading.Thread(target=start_many).start()
    done.wait()
    alive = threading.active_count()
    release.set()
    return alive


def _fork():
    child = os.fork()
    if child == 0:
        os._exit(0)
    os.waitpid(child, 0)


def forks(count):
    """No child forks, so the flood is bounded even where nothing stops it."""
    return outcomes(dict.fromkeys(map(str, range(count)), _fork))


def start_process(how):
    arguments = [sys.executable, "-I", "-S", "-c", ""]
    ways = {
        "fork": _fork,
        "subprocess": lambda: subprocess.run(arguments, check=True),
        "posix_spawn": lambda: os.waitpid(os.posix_spawn(sys.executable, arguments, {}), 0),
        "exec": lambda: os.execv(sys.executable, [*arguments[:-1], "print('\"started\"')"]),
    }
    ways[how]()
    return "started"


def refused_calls(count):
    """Each of these waits for the executor's answer. Returns how many were refused."""
    refused = 0
    for _ in range(count):
        try:
            os.close(call("inotify_init1", 0))
        except OSError:
            refused += 1
    return refused
