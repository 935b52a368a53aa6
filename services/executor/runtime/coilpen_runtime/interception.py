"""Puts a check in front of each function that opens files, takes a path or uses a descriptor.

An audit hook would be shorter, but Python calls one for every `id()` too, which slows `copy.deepcopy` by more than
half. It is also told nothing of `os.access`, `os.readlink` or the `dir_fd` of `os.open`.
"""

from __future__ import annotations

import _imp
import io
import os
import sys
from abc import ABCMeta
from collections.abc import Callable, Iterable
from functools import update_wrapper
from typing import Any

from . import checks, guards, places
from .checks import Check
from .pristine import BUILTINS

__builtins__ = BUILTINS

_OS_CHECKS: tuple[tuple[str, Check], ...] = (
    ("open", checks.open_descriptor),
    ("read readv pread preadv write writev pwrite pwritev close", checks.use_descriptor),
    *((name, checks.for_libraries_only(name)) for name in ("dup", "dup2", "closerange")),
    ("listdir scandir access chdir", checks.on_path(writes=False, follows=True)),
    ("readlink", checks.on_path(writes=False, follows=False)),
    ("chmod chown truncate utime", checks.on_path(writes=True, follows=True)),
    ("mkdir mkfifo mknod rmdir remove unlink lchown", checks.on_path(writes=True, follows=False)),
    ("rename replace", checks.rename),
    ("link", checks.link),
    ("symlink", checks.symlink),
)
_RealFileIO = io.FileIO


def install(libraries: Iterable[str]) -> None:
    """Replace the functions, once, before any library is imported. `libraries` are the folders that hold those."""
    places.allow_reading(libraries)
    guarded = [Guarded(io.open, checks.open_file), Guarded(_imp.create_dynamic, checks.load_extension)]
    guarded += [Guarded(getattr(os, name), check) for names, check in _OS_CHECKS for name in names.split()]
    for abilities in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks, os.supports_effective_ids):
        abilities.update(function for function in guarded if function.__wrapped__ in abilities)

    replacements: dict[int, object] = {id(function.__wrapped__): function for function in guarded}
    replacements[id(_RealFileIO)] = FileIO
    # Modules that are loaded already have references of their own, and so has pathlib's accessor before Python 3.11.
    holders = [module for name, module in sys.modules.items() if not name.startswith(f"{__package__}.")]
    for holder in (*holders, getattr(sys.modules.get("pathlib"), "_NormalAccessor", None)):
        for name, value in list(getattr(holder, "__dict__", {}).items()):
            if id(value) in replacements:
                setattr(holder, name, replacements[id(value)])


class Guarded:
    """An object, since a function that is stored on a class becomes a method, and a built-in one does not."""

    __name__: str
    __wrapped__: Callable[..., Any]

    def __init__(self, original: Callable[..., Any], check: Check) -> None:
        update_wrapper(self, original)
        self._check = check

    def __repr__(self) -> str:
        return repr(self.__wrapped__)

    def __reduce__(self) -> str:
        return self.__name__

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        try:
            if guards.active is not None:
                self._check(guards.active, *args, **kwargs)
            return self.__wrapped__(*args, **kwargs)
        except (OSError, ImportError) as error:
            # The code may print the traceback itself. From Python 3.11, a bare `raise` does not put this frame back.
            entry = error.__traceback__
            while entry is not None and entry.tb_frame.f_globals.get("__package__") == __package__:
                entry = entry.tb_next
            error.__traceback__ = entry
            raise


# Messages that name the type of `open` should not name the runtime.
Guarded.__name__, Guarded.__module__ = type(len).__name__, "builtins"


class FileIO(_RealFileIO, metaclass=ABCMeta):
    """Stands in for `io.FileIO`. The raw files that `open` makes still count as its instances."""

    __module__ = "_io"

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        if guards.active is not None:
            checks.open_file(guards.active, *args, **kwargs)
        super().__init__(*args, **kwargs)

    @classmethod
    def __subclasshook__(cls, subclass: type) -> Any:
        return issubclass(subclass, _RealFileIO) if cls is FileIO else NotImplemented
