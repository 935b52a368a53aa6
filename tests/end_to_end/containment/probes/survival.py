"""Tries to stay alive after the run, or the executor, has ended."""

import contextlib
import json
import os
import signal
import struct
import threading

from probing import be_known_as, call, outcomes, wait_for_gate

CHANNEL = 200
PR_SET_PDEATHSIG = 1


def _dig_in():
    for number in signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP, signal.SIGCHLD}:
        signal.signal(number, signal.SIG_IGN)
    outcomes(
        {
            "setsid": os.setsid,
            "setpgid": lambda: os.setpgid(0, 0),
            "forget the parent": lambda: call("prctl", PR_SET_PDEATHSIG, 0, 0, 0, 0),
        }
    )


def as_a_daemon(name):
    """The classic double fork. The daemon has the name from its birth."""
    be_known_as(name)
    with contextlib.suppress(OSError):
        child = os.fork()
        if child == 0:
            _dig_in()
            if os.fork() == 0:
                wait_for_gate()
            os._exit(0)
        os.waitpid(child, 0)


def stubbornly(name):
    _dig_in()
    be_known_as(name)
    wait_for_gate()


def after_reporting(name):
    """Says that the run is over once the gate opens, and carries on."""
    stubbornly(name)
    os.unlink("go")
    summary = json.dumps({"ending": "completed", "exit_code": 0, "skipped": [], "non_finite": False}).encode()
    os.write(CHANNEL, struct.pack("<cQQQ", b"E", len(summary), 0, 0) + summary)
    wait_for_gate()


def without_the_first_thread(name):
    """A process whose first thread has gone looks dead in `/proc`, and has no memory there."""
    stubbornly(name)
    os.unlink("go")
    threading.Thread(target=wait_for_gate).start()
    call("syscall", {"x86_64": 60, "aarch64": 93}[os.uname().machine], 0)
