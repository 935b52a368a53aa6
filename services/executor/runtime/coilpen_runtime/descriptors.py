"""The descriptors that a zygote's libraries have left open."""

from __future__ import annotations

import os

_SEARCHED = 1024


def open_beyond(last_own: int) -> list[int]:
    """Return the open descriptors that are numbered above this one. A zygote has no `/proc` to list them from."""
    found = []
    for descriptor in range(last_own + 1, _SEARCHED):
        try:
            os.fstat(descriptor)
        except OSError:
            continue
        found.append(descriptor)
    return found


def disarm_beyond(last_own: int) -> None:
    """Point each at nothing. Every fork would share it, and its offset."""
    strays = open_beyond(last_own)
    null = os.open(os.devnull, os.O_RDWR)
    for descriptor in strays:
        # Not closed: its owner will close the number one day, and by then it could be someone else's.
        os.dup2(null, descriptor, inheritable=False)
    os.close(null)
