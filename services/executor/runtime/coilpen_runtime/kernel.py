"""The few system calls that must come from inside, and that `os` lacks on the oldest supported Python."""

from __future__ import annotations

import ctypes
import os
from ctypes import byref, c_char_p, c_long, c_uint32, c_ulong, c_ushort

_libc = ctypes.CDLL(None, use_errno=True)

_PR_SET_NAME = 15
_CAPABILITY_VERSION_3 = 0x20080522
_SECCOMP_SET_MODE_FILTER = 1
_SECCOMP_FILTER_FLAG_NEW_LISTENER = 8
_INSTRUCTION_BYTES = 8
_SIGSET_WORDS = 16

# Made once in the zygote, since a type or a function looked up in a fork would be made again in every fork.
_syscall, _setns, _capset, _prctl = _libc.syscall, _libc.setns, _libc.capset, _libc.prctl
_capability_header = (c_uint32 * 2)(_CAPABILITY_VERSION_3, 0)
_no_capabilities = (c_uint32 * 6)()


class _Program(ctypes.Structure):
    _fields_ = (("length", c_ushort), ("instructions", c_char_p))


def _checked(step: str, outcome: int) -> int:
    if outcome < 0:
        number = ctypes.get_errno()
        raise OSError(number, f"could not {step}: {os.strerror(number)}")
    return outcome


def set_name(name: bytes) -> None:
    """Name this process for `ps`."""
    _checked("name the process", _prctl(_PR_SET_NAME, name, 0, 0, 0))


def enter_namespace(descriptor: int) -> None:
    """Enter a namespace, and close its descriptor. A pid namespace applies to later children only."""
    try:
        _checked("enter a namespace", _setns(descriptor, 0))
    finally:
        os.close(descriptor)


def drop_capabilities() -> None:
    """Empty every capability set, for good."""
    _checked("drop capabilities", _capset(_capability_header, _no_capabilities))


def signal_descriptor(number: int) -> int:
    """Return a descriptor that can be read when the signal, which must be blocked, is pending."""
    mask = (c_ulong * _SIGSET_WORDS)(1 << (number - 1))
    return _checked("watch for a signal", _libc.signalfd(-1, mask, os.O_CLOEXEC))


class Confinement:
    """The executor's orders: its seccomp filter, and this architecture's numbers for two calls that libc lacks."""

    def __init__(self, program: bytes, seccomp_call: int, landlock_call: int) -> None:
        self._program = _Program(len(program) // _INSTRUCTION_BYTES, program)
        self._seccomp_call = c_long(seccomp_call)
        self._landlock_call = c_long(landlock_call)

    def install_filter(self) -> int:
        """Install the filter, and return its listener."""
        mode, flags = c_long(_SECCOMP_SET_MODE_FILTER), c_long(_SECCOMP_FILTER_FLAG_NEW_LISTENER)
        return _checked("install a seccomp filter", _syscall(self._seccomp_call, mode, flags, byref(self._program)))

    def apply_ruleset(self, descriptor: int) -> None:
        """Apply a Landlock ruleset, and close its descriptor."""
        _checked("apply a Landlock ruleset", _syscall(self._landlock_call, c_long(descriptor), c_long(0)))
        os.close(descriptor)
