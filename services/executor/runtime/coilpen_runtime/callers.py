"""Reads from the stack who is making a guarded call: the submitted code, or a library with reasons of its own."""

from __future__ import annotations

from _imp import create_dynamic, exec_dynamic
from sys import _getframe
from types import FrameType
from typing import NamedTuple

from .pristine import BUILTINS
from .source import FILENAME, LIBRARY_PREFIX

__builtins__ = BUILTINS

_GUARDS = frozenset(f"{__package__}.{name}" for name in ("callers", "checks", "guards", "interception", "unpinned"))

# Standard modules that touch only the paths that they are given, so that the question passes to their own caller.
_GO_BETWEENS = frozenset(
    {"os", "pathlib", "shutil", "glob", "codecs", "fileinput", "filecmp", "configparser", "linecache", "tokenize"}
    | {"gzip", "bz2", "lzma", "compression", "zipfile", "tarfile"}
)
# Their functions that look around by themselves: `shutil.which`, and `Path.resolve` on Python 3.9.
_EXPLORERS = frozenset({("shutil", "_access_check"), ("pathlib", "_resolve")})
# The functions behind `shutil`'s copies and Python 3.14's `Path.copy`, with the variable that names the copy.
_COPIERS = {("shutil", "copyfile"): "dst", ("pathlib", "_copy_from_file"): "self"}

# The first two are importlib's parts, as they are named until `importlib` itself is imported.
IMPORTERS = frozenset({"_frozen_importlib", "_frozen_importlib_external", "importlib", "zipimport"})
_LOADERS = IMPORTERS | {"runpy"}


class Caller(NamedTuple):
    """The Python function that made a guarded call. A thread that was started on the call itself has none."""

    frame: FrameType | None
    package: str
    function: str

    def is_the_code(self) -> bool:
        """Whether the submitted code made the call itself. A check's pinned libraries are part of it."""
        return self.frame is not None and self.frame.f_code.co_filename.startswith((FILENAME, LIBRARY_PREFIX))

    def acts_for_the_code(self) -> bool:
        """Whether the submitted code chose the path."""
        return self._beyond(_GO_BETWEENS).is_the_code()

    def loads_code(self) -> bool:
        """Whether what is read will be run. A zip archive's index is read merely because it is on `sys.path`."""
        if self.package == "importlib":
            return self.function in ("get_data", "_call_with_frames_removed")
        return self.package in _LOADERS and self.function != "_read_directory"

    def loads_for_the_code(self) -> bool:
        """Whether it was the submitted code that asked for the module."""
        return self._beyond(_LOADERS).is_the_code()

    def starts_an_extension(self) -> bool:
        """Whether the call comes from a native module's own start-up, which has no frame."""
        is_relay = self.package in IMPORTERS and self.function == "_call_with_frames_removed"
        return is_relay and self.frame is not None and self.frame.f_locals.get("f") in (create_dynamic, exec_dynamic)

    def only_compiles(self) -> bool:
        """Whether a loader is reading for `py_compile`, which runs nothing."""
        return self._beyond(_LOADERS).package == "py_compile"

    def is_being_imported(self) -> bool:
        """Whether the call is part of importing an installed module, and not something that the code asked for."""
        caller = self
        while caller.frame is not None and not caller.is_the_code():
            if caller.package in IMPORTERS and caller.function == "exec_module":
                return True
            caller = _at(caller.frame.f_back)
        return False

    def fetches_a_traceback_line(self) -> bool:
        """Whether `linecache` is at work for a library. It does without a file that it cannot read."""
        return self._beyond(frozenset({"tokenize"})).package == "linecache" and not self.acts_for_the_code()

    def copy_target(self) -> object:
        """Return where the file is going, if it is being read only to be copied."""
        copier = _at(self.frame.f_back) if self.frame and self.function == "magic_open" else self
        variable = _COPIERS.get((copier.package, copier.function))
        return copier.frame.f_locals.get(variable) if copier.frame and variable else None

    def is_an_opener(self) -> bool:
        """Whether this function was called by `open`, as its `opener`."""
        outer = self.frame and self.frame.f_back
        return outer is not None and _module(outer) in _GUARDS

    def _beyond(self, packages: frozenset[str]) -> Caller:
        caller = self
        while (
            caller.frame is not None
            and caller.package in packages
            and (caller.package, caller.function) not in _EXPLORERS
        ):
            caller = _at(caller.frame.f_back)
        return caller


def caller() -> Caller:
    """Return the nearest function that is no part of the guards."""
    return _at(_getframe(1))


def line_in_the_code() -> int:
    """Return the line of the submitted code that this thread is carrying out, or 0."""
    frame: FrameType | None = _getframe(1)
    while frame is not None and frame.f_code.co_filename != FILENAME:
        frame = frame.f_back
    return (frame.f_lineno or 0) if frame else 0


def _at(frame: FrameType | None) -> Caller:
    while frame is not None:
        module = _module(frame)
        if module not in _GUARDS:
            return Caller(frame, module.partition(".")[0], frame.f_code.co_name)
        frame = frame.f_back
    return Caller(None, "", "")


def _module(frame: FrameType) -> str:
    name = frame.f_globals.get("__name__")
    return name if type(name) is str else ""
