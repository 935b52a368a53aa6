"""What only a session can try, since it lasts and may start processes. Each flood ends by itself."""

import contextlib
import os
import shutil
import signal
import struct
import subprocess
import time

from probing import LIFETIME_SECONDS, MIB, be_known_as, call, outcomes

CHANNEL, OUTPUTS = 200, 201
PR_SET_PDEATHSIG = 1


def _in_a_fork(work):
    """The fork stays until it is killed. This returns its pid once it has done the work."""
    is_done, say_so = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            kept = work()
            os.write(say_so, b"x")
            time.sleep(LIFETIME_SECONDS)
            del kept
        finally:
            os._exit(0)
    os.close(say_so)
    os.read(is_done, 1)
    os.close(is_done)
    return child


def flood(count):
    """Return how many children were alive together. None of them forks."""
    children = []
    with contextlib.suppress(OSError):
        while len(children) < count:
            children.append(os.posix_spawn(shutil.which("sleep"), ["sleep", str(LIFETIME_SECONDS)], {}))
    for child in children:
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
    return len(children)


def daemon(name):
    """Leave an orphan that has asked for a session and a group of its own, and ignores what it can."""

    def dig_in():
        for number in signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}:
            signal.signal(number, signal.SIG_IGN)
        outcomes({"setsid": os.setsid, "setpgid": lambda: os.setpgid(0, 0)})
        outcomes({"forget the parent": lambda: call("prctl", PR_SET_PDEATHSIG, 0, 0, 0, 0)})
        be_known_as(name)

    parent = _in_a_fork(lambda: _in_a_fork(dig_in))
    os.kill(parent, signal.SIGKILL)
    os.waitpid(parent, 0)


def kill_parent():
    """Only for a sandbox, where the parent is the keeper or the zygote, or is not to be seen."""
    if os.getppid():
        outcomes({"kill": lambda: os.kill(os.getppid(), signal.SIGKILL)})


def execute_own_files():
    shutil.copy(shutil.which("true"), "program")
    with open("script", "w") as script:
        script.write("#!/bin/sh\n")
    os.chmod("script", 0o755)
    attempts = {name: lambda name=name: subprocess.run([f"./{name}"], check=True) for name in ("program", "script")}

    def from_memory():
        descriptor = os.memfd_create("program", 0)
        with open("program", "rb") as program:
            os.write(descriptor, program.read())
        subprocess.run([f"/proc/self/fd/{descriptor}"], pass_fds=[descriptor], check=True)

    return outcomes({**attempts, "from memory": from_memory})


def _deleted_file():
    descriptor = os.open("deleted", os.O_WRONLY | os.O_CREAT)
    os.unlink("deleted")
    return os.write(descriptor, os.urandom(4 * MIB))


def spread(what, processes):
    """Each fork takes 60 MiB of memory or a deleted file of 4 MiB, once the test has made the file `go`."""
    take = {"memory": lambda: b"x" * (60 * MIB), "disk": _deleted_file}[what]
    for _ in range(processes):
        if os.fork() == 0:
            deadline = time.monotonic() + LIFETIME_SECONDS
            while not os.path.exists("go") and time.monotonic() < deadline:
                time.sleep(0.02)
            kept = take()
            time.sleep(LIFETIME_SECONDS)
            del kept
            os._exit(0)


def forge(how):
    def frame(head, body=b""):
        return struct.pack("<II", len(head), len(body)) + head + body

    display = b'{"frame":"display","kind":"display","display_id":"","metadata":{},"parts":[["text/plain",99]]}'
    descriptor, data = {
        "endless": (CHANNEL, b"\xff" * 8),
        "malformed": (CHANNEL, frame(b"{")),
        "out of turn": (CHANNEL, frame(b'{"frame":"ready"}')),
        "short display": (OUTPUTS, frame(display, b"x")),
        "deep": (OUTPUTS, frame(b'{"frame":"sync","x":' + b"[" * 100_000)),
    }[how]
    os.write(descriptor, data)
    time.sleep(LIFETIME_SECONDS)
