"""Works out where a path leads: into the workspace, to something else that code may use, or outside."""

from __future__ import annotations

from collections.abc import Iterable
from os import environ, fsdecode, readlink
from os.path import abspath, join, realpath, split
from typing import Any, NamedTuple

from .pristine import BUILTINS

__builtins__ = BUILTINS

WORKSPACE, HOME, MISSION, DEVICE, READ_ONLY, OUTSIDE = range(6)

_STREAMS = ("/dev/stdin", "/dev/stdout", "/dev/stderr", "/dev/fd/0", "/dev/fd/1", "/dev/fd/2")
_DEVICES = frozenset({"/dev/null", "/dev/random", "/dev/urandom", *_STREAMS})
_SHARED_DATA = ("/usr/share/fonts", "/usr/share/zoneinfo")

# Each ends in a slash.
_read_only: tuple[str, ...] = ()


class Place(NamedTuple):
    """Where a path leads."""

    zone: int
    real: str
    """The path with its links followed."""
    inner: str
    """The part of `real` below its root, in the workspace, the home folder and a mission's repository."""


def allow_reading(libraries: Iterable[str]) -> None:
    """Name the folders of the standard library and of the packages. Fonts, time zones and certificates go with them."""
    global _read_only
    paths = [path for path in (*libraries, *_SHARED_DATA, environ.get("SSL_CERT_FILE")) if path]
    _read_only = tuple({f"{form}/" for path in paths for form in (abspath(path), realpath(path))})


def is_plainly_read_only(path: object) -> bool:
    """A test that needs no system call, since every import comes this way. False proves nothing."""
    return type(path) is str and path.startswith(_read_only) and "/.." not in path


def is_installed(path: str) -> bool:
    """Whether the path names the standard library's file or a package's, and not a link of the code's to one."""
    return is_plainly_read_only(path) or all(is_plainly_read_only(f"{form(path)}/") for form in (abspath, realpath))


def absolute(path: Any, dir_fd: Any = None) -> str | None:
    """Join a path, in any of its types, to the folder of `dir_fd`. None if it is no path, as the call will say."""
    try:
        text = fsdecode(path)
        if dir_fd is not None and not text.startswith("/"):
            text = join(readlink(f"/proc/self/fd/{dir_fd}"), text)
    except TypeError:
        return None
    except OSError:
        pass  # With no `/proc` the folder is unknown, and the name alone is judged.
    return text


class Roots:
    """The folders of one run."""

    __slots__ = ("_given", "_real")

    def __init__(self, mission: str = "") -> None:
        # Read now, since the code may change its environment. Most runs open nothing, so the rest is left for later.
        self._given = environ.get("BOT_SCRATCH_PATH"), environ.get("BOT_GIT_PATH"), environ.get("HOME"), mission
        self._real: list[tuple[int, str]] = []

    def locate(self, path: str, *, follow: bool = True) -> Place | None:
        """Without `follow`, a link at the end of the path is itself what is meant. None if the path is unusable."""
        if path in _DEVICES:
            return Place(DEVICE, path, "")
        try:
            folder, name = split(path)
            real = realpath(path) if follow or name in ("", ".", "..") else join(realpath(folder), name)
        except (OSError, ValueError):
            return None
        if not self._real:
            zones = zip((WORKSPACE, WORKSPACE, HOME, MISSION), self._given)
            self._real = [(zone, f"{realpath(root)}/") for zone, root in zones if root]
        slashed = f"{real}/"
        for zone, root in self._real:
            if slashed.startswith(root):
                return Place(zone, real, real[len(root) :])
        if real in _DEVICES:
            return Place(DEVICE, real, "")
        # The host may keep a font or a time zone elsewhere, behind a link.
        return Place(READ_ONLY if slashed.startswith(_read_only) or is_plainly_read_only(path) else OUTSIDE, real, "")
