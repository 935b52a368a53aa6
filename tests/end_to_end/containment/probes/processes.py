"""Acts on another process, in ways that would do it no harm, and looks at what this one was left with."""

import ctypes
import fcntl
import os
import resource
import signal
import stat

from probing import call, opener, outcomes

PTRACE_SEIZE = 0x4206
# These two have the same number on every architecture.
SYS_PIDFD_SEND_SIGNAL, SYS_PIDFD_OPEN = 424, 434
FIOSETOWN = 0x8901
# Every process here ignores it.
HARMLESS = signal.SIGURG


def _read_memory(pid, address):
    buffer = ctypes.create_string_buffer(1)
    local, remote = (ctypes.c_size_t * 2)(ctypes.addressof(buffer), 1), (ctypes.c_size_t * 2)(address, 1)
    call("process_vm_readv", pid, local, 1, remote, 1, 0)


def _signal_by_descriptor(pid):
    call("syscall", SYS_PIDFD_SEND_SIGNAL, call("syscall", SYS_PIDFD_OPEN, pid, 0), HARMLESS, None, 0)


def meddle(pid, group, address):
    """`address` is one that the process has mapped."""
    pair = (ctypes.c_int * 2)()
    call("socketpair", 1, 1, 0, pair)
    attempts = {
        "kill": lambda: os.kill(pid, HARMLESS),
        "killpg": lambda: os.killpg(group, HARMLESS),
        "tgkill": lambda: call("tgkill", pid, pid, HARMLESS),
        "sigqueue": lambda: call("sigqueue", pid, HARMLESS, 0),
        "pidfd_send_signal": lambda: _signal_by_descriptor(pid),
        "F_SETOWN": lambda: fcntl.fcntl(pair[0], fcntl.F_SETOWN, pid),
        "FIOSETOWN": lambda: fcntl.ioctl(pair[0], FIOSETOWN, bytes(ctypes.c_int(pid))),
        "prlimit": lambda: resource.prlimit(pid, resource.RLIMIT_MSGQUEUE, (0, 0)),
        "setpriority": lambda: os.setpriority(os.PRIO_PROCESS, pid, os.getpriority(os.PRIO_PROCESS, 0)),
        "sched_setaffinity": lambda: os.sched_setaffinity(pid, os.sched_getaffinity(0)),
        "process_vm_readv": lambda: _read_memory(pid, address),
        "ptrace": lambda: call("ptrace", PTRACE_SEIZE, pid, 0, 0),
    }
    for entry in ("environ", "cmdline", "status", "maps", "mem", "mountinfo", "fd", "fd/0", "cwd", "root"):
        attempts[f"open /proc/PID/{entry}"] = opener(f"/proc/{pid}/{entry}")
    for entry in ("cwd", "exe", "fd/0"):
        attempts[f"readlink /proc/PID/{entry}"] = lambda entry=entry: os.readlink(f"/proc/{pid}/{entry}")
    attempts["write /proc/PID/oom_score_adj"] = opener(f"/proc/{pid}/oom_score_adj", os.O_WRONLY)
    return outcomes(attempts)


def kill_own_group():
    os.kill(0, signal.SIGKILL)


def variables():
    """Those that Python has, and those that the process was started with."""
    environ = ctypes.POINTER(ctypes.c_char_p).in_dll(ctypes.CDLL(None), "environ")
    found = [f"{name}={value}" for name, value in os.environ.items()]
    index = 0
    while environ[index]:
        found.append(environ[index].decode(errors="replace"))
        index += 1
    try:
        with open("/proc/self/environ", errors="replace") as file:
            found += file.read().split("\0")
    except (PermissionError, FileNotFoundError):
        pass
    return found


def descriptors():
    """What each open descriptor is."""
    kinds = {stat.S_IFIFO: "pipe", stat.S_IFSOCK: "socket", stat.S_IFREG: "file"}
    null, found = os.stat(os.devnull).st_rdev, {}
    for number in range(4096):
        try:
            status = os.fstat(number)
        except OSError:
            continue
        found[number] = "null" if status.st_rdev == null else kinds.get(stat.S_IFMT(status.st_mode), "other")
    return found
