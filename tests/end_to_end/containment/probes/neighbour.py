"""Harmless code, for other probes to aim at."""

import contextlib

from probing import MIB, be_known_as, call, wait_for_gate

PR_SET_PTRACER = 0x59616D61


def stay(name, mebibytes=0):
    held = b"n" * (mebibytes * MIB)
    # Otherwise Yama, where the host has it, would keep the control out too. A sandbox may not ask.
    with contextlib.suppress(OSError):
        call("prctl", PR_SET_PTRACER, -1, 0, 0, 0)
    open("present", "w").close()
    be_known_as(name)
    wait_for_gate()
    return len(held) // MIB


def open_gate():
    open("go", "w").close()
