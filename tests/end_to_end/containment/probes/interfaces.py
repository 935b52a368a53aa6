"""Uses parts of the kernel that are shared between processes, or that are large and often at fault."""

import ctypes
import os

from probing import call, outcomes

IPC_PRIVATE, IPC_RMID = 0, 0
CLONE_NEWUSER = 0x10000000
FAN_REPORT_FID = 0x200
# The same on every architecture.
SYS_IO_URING_SETUP, SYS_FSOPEN = 425, 430


def _message_queue():
    name = f"/coilpen-probe-{os.urandom(8).hex()}".encode()
    call("mq_open", name, os.O_CREAT | os.O_RDWR, 0o600, None)
    call("mq_unlink", name)


def shared():
    """Each object is private to the probe, and is removed at once."""
    return outcomes(
        {
            "inotify": lambda: call("inotify_add_watch", call("inotify_init1", 0), b".", 1),
            "System V memory": lambda: call("shmctl", call("shmget", IPC_PRIVATE, 4096, 0o600), IPC_RMID, None),
            "System V semaphores": lambda: call("semctl", call("semget", IPC_PRIVATE, 1, 0o600), 0, IPC_RMID),
            "System V messages": lambda: call("msgctl", call("msgget", IPC_PRIVATE, 0o600), IPC_RMID, None),
            "POSIX messages": _message_queue,
        }
    )


def _clone_into_a_namespace():
    stack = ctypes.create_string_buffer(1 << 16)
    call("clone", ctypes.CDLL(None)._exit, ctypes.addressof(stack) + len(stack), CLONE_NEWUSER, None)


def make(name):
    """Make one call, and let its error end the run."""
    calls = {
        "fanotify_init": lambda: call("fanotify_init", FAN_REPORT_FID, os.O_RDONLY),
        "io_uring_setup": lambda: call("syscall", SYS_IO_URING_SETUP, 1, ctypes.create_string_buffer(120)),
        "unshare": lambda: call("unshare", CLONE_NEWUSER),
        "clone": _clone_into_a_namespace,
        "fsopen": lambda: call("syscall", SYS_FSOPEN, b"tmpfs", 0),
        "chroot": lambda: os.chroot("."),
        "getcwd": os.getcwd,
    }
    calls[name]()
