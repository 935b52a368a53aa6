"""Submitted code as a source file: its name, its lines and its compiled form."""

from __future__ import annotations

from io import StringIO
from linecache import cache
from types import CodeType

from .pristine import BUILTINS

__builtins__ = BUILTINS

FILENAME = "<code>"
LIBRARY_PREFIX = "<library "
"""How the file name of a check's pinned library begins."""


def lines_of(code: str) -> list[str]:
    """Split as the compiler does. `str.splitlines` also splits at form feeds and Unicode separators."""
    lines = StringIO(code, newline=None).readlines()
    if lines and not lines[-1].endswith("\n"):
        lines[-1] += "\n"
    return lines


def register(code: str, filename: str = FILENAME) -> None:
    """Let tracebacks, warnings and `inspect` find the lines."""
    # `linecache.checkcache` leaves an entry alone when it has no modification time.
    cache[filename] = (len(code), None, lines_of(code), filename)


def compiled(code: str, filename: str = FILENAME) -> CodeType:
    """Compile the text itself, where a coding line means nothing, and without this module's `__future__` flags."""
    return compile(code, filename, "exec", dont_inherit=True)
