"""The few system calls that must come from inside, and that `os` lacks on the oldest supported Python."""

from __future__ import annotations

import ctypes
import os
from ctypes import c_long, c_uint32, c_ulong

_libc = ctypes.CDLL(None, use_errno=True)

_PR_SET_NAME = 15
_CAPABILITY_VERSION_3 = 0x20080522
_SIGSET_WORDS = 16

# Made once in the zygote, since a type or a function looked up in a fork would be made again in every fork.
_syscall, _setns, _capset, _prctl = _libc.syscall, _libc.setns, _libc.capset, _libc.prctl
_capability_header = (c_uint32 * 2)(_CAPABILITY_VERSION_3, 0)
_no_capabilities = (c_uint32 * 6)()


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


class Landlock:
    """What the executor has said of Landlock: its call's number on this architecture, and whether it is in use."""

    def __init__(self, call: int, in_use: bool) -> None:
        self._call = c_long(call)
        self._in_use = in_use

    def apply(self, rulesets: list[int]) -> None:
        """Apply the rulesets of a hand-over, and close their descriptors."""
        if self._in_use and not rulesets:
            raise OSError("the Landlock ruleset did not arrive")
        for ruleset in rulesets:
            _checked("apply a Landlock ruleset", _syscall(self._call, c_long(ruleset), c_long(0)))
            os.close(ruleset)
