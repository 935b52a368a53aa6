"""Describes a cell's exception without the shell's frames, even when the cell has used up the memory."""

from __future__ import annotations

import re
from contextlib import suppress
from traceback import clear_frames
from types import TracebackType

from coilpen_runtime import tracebacks
from coilpen_runtime.causes import diagnose

_SHELL_PACKAGES = ("coilpen_session", "IPython", "decorator")
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_RESERVE_BYTES = 8 << 20

OUT_OF_MEMORY: dict[str, object] = {
    "limit": "memory",
    "error": {"type": "MemoryError", "message": "", "traceback": "MemoryError\n"},
}

# Address space that is given up when a cell runs out, so that there is room to say so and to run a `del`.
# The pages are never touched, so they take no memory.
reserve: list[bytes] = []


def refill_reserve() -> None:
    """Take the reserve, unless that would leave the next cell with less than as much again."""
    if not reserve:
        with suppress(MemoryError):
            reserve.append([bytes(_RESERVE_BYTES), bytes(_RESERVE_BYTES)][0])


def members(error: BaseException) -> dict[str, object]:
    """Return the `error` of a report, with its `limit` and `errno` where there are any."""
    try:
        # Diagnosis reads the frames that describing removes.
        return {**diagnose(error), "error": describe(error)}
    except MemoryError:
        return OUT_OF_MEMORY
    except BaseException:
        # The exception's class has broken even the attributes that every exception has.
        return {"error": describe(RuntimeError("an exception could not be described"))}
    finally:
        if isinstance(error, MemoryError):
            clear_frames(error.__traceback__)


def describe(error: BaseException) -> dict[str, str]:
    """Return the type, message and traceback."""
    for each in tracebacks._linked(error):
        following = None
        for entry in reversed([entry for entry in tracebacks._entries(each) if not _is_the_shells(entry)]):
            if entry.tb_next is not following:
                entry.tb_next = following
            following = entry
        BaseException.with_traceback(each, following)
    return {name: _COLOUR.sub("", text) for name, text in tracebacks.describe(error).items()}


def _is_the_shells(entry: TracebackType) -> bool:
    return str(entry.tb_frame.f_globals.get("__name__")).partition(".")[0] in _SHELL_PACKAGES
