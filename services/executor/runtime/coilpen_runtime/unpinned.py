"""Keeps a check from running code that no pin covers.

The script is trusted and the repository is not. So this closes the ways by which a file, wherever it has been copied
or linked to, becomes code. It is an audit hook, which only checks pay for and which nothing can remove.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from errno import ENOENT
from importlib.machinery import ModuleSpec, PathFinder
from os import O_ACCMODE, O_CREAT, O_WRONLY, strerror
from os.path import isfile, lexists
from types import CodeType
from typing import Any

from . import refusals
from .callers import IMPORTERS, caller
from .guards import Guards
from .places import MISSION, OUTSIDE, WORKSPACE, absolute, is_installed
from .pristine import BUILTINS
from .refusals import Refusal

__builtins__ = BUILTINS

# Besides the loaders that the guards know, these open a file in order to run it.
_OTHER_LOADERS = ("site", "imp")
# Standard modules that run whatever text they are given.
_RUNNERS = frozenset(
    {"bdb", "cProfile", "code", "doctest", "logging", "pdb", "pickle", "profile", "runpy", "site", "timeit", "trace"}
)
_NOT_FOR_PICKLES = frozenset({"eval", "exec", "exit", "quit", "_exit"})


def forbid(guards: Guards) -> None:
    """From now on, only what is installed or pinned can be run."""
    warden = _Warden(guards)
    rulings: dict[str, Callable[..., None]] = {
        "open": warden.open,
        "exec": warden.execute,
        "function.__new__": warden.execute,
        "import": warden.import_extension,
        "ctypes.dlopen": warden.load_native,
        "sqlite3.load_extension": warden.load_into_sqlite,
        "pickle.find_class": warden.unpickle,
    }

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event in rulings:
            rulings[event](*arguments)

    sys.meta_path.insert(sys.meta_path.index(PathFinder), warden)
    sys.addaudithook(hook)


class _Warden:
    """Each method but the finder's takes the arguments of an audit event."""

    def __init__(self, guards: Guards) -> None:
        self._guards = guards
        self._made_by_imports: set[str] = set()

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: Any = None) -> ModuleSpec | None:
        """A namespace package is imported without opening any file."""
        spec = PathFinder.find_spec(name, path, target)
        if spec is not None and spec.origin is None:
            for folder in spec.submodule_search_locations or ():
                if not is_installed(folder):
                    self._guards.refuse(refusals.UNPINNED_CODE, folder, importing=True)
        return spec

    def open(self, file: object, _mode: object, flags: int) -> None:
        path = absolute(file)
        if not path or is_installed(path):
            return
        who = caller()
        if who.loads_code() or who.package in _OTHER_LOADERS:
            if not who.only_compiles():
                self._never_open(refusals.UNPINNED_CODE, path, importing=who.package in IMPORTERS)
        elif who.package not in IMPORTERS and who.is_being_imported():
            self._open_while_importing(path, flags)

    def execute(self, code: CodeType) -> None:
        who, name = caller(), code.co_filename
        if not name.startswith("<") and not is_installed(name) and isfile(name):
            self._guards.refuse(refusals.UNPINNED_CODE, name)
        is_loaded_text = who.package in IMPORTERS and name.startswith("<") and not name.startswith("<frozen ")
        # Cython's modules run text of their own as they start, and `import_extension` has seen them installed.
        if who.is_the_code() or who.package in _RUNNERS or (is_loaded_text and not who.starts_an_extension()):
            self._guards.refuse(refusals.UNPINNED_TEXT, "exec" if who.is_the_code() else who.package)

    def import_extension(self, _module: str, file: str | None, *_: object) -> None:
        if file is not None and not is_installed(file):
            self._guards.refuse(refusals.UNPINNED_CODE, file, importing=True)

    def load_native(self, file: object) -> None:
        # A bare name is looked for among the system's libraries.
        path = absolute(file) or ""
        if "/" in path and not is_installed(path):
            self._guards.refuse(refusals.UNPINNED_CODE, path)

    def load_into_sqlite(self, _connection: object, file: object) -> None:
        self.load_native(file)

    def unpickle(self, module: str, name: str) -> None:
        if name.rpartition(".")[2] in _NOT_FOR_PICKLES:
            self._guards.refuse(refusals.UNPINNED_TEXT, f"{module}.{name}")

    def _open_while_importing(self, path: str, flags: int) -> None:
        """Some packages look in the working folder for settings, such as `matplotlibrc`, that can name code to run."""
        roots = self._guards.roots
        named, place = roots.locate(path, follow=False), roots.locate(path)
        if named is None or place is None:
            return
        if flags & O_ACCMODE == O_WRONLY:
            self._made_by_imports.add(path)
        # A working folder that is outside the roots is the repository, which another run has renamed.
        elif MISSION in (named.zone, place.zone) or (named.zone == OUTSIDE and not path.startswith("/")):
            self._never_open(refusals.UNPINNED_SETTINGS, path)
        elif place.zone == WORKSPACE and path not in self._made_by_imports:
            if isfile(path):
                self._guards.refuse(refusals.UNPINNED_SETTINGS, path)
            if flags & O_CREAT:
                self._made_by_imports.add(path)

    def _never_open(self, refusal: Refusal, path: str, *, importing: bool = False) -> None:
        """Looking for a file that is absent is no fault. The call must not go on, as another run could make it now."""
        if not lexists(path):
            raise FileNotFoundError(ENOENT, strerror(ENOENT), path)
        self._guards.refuse(refusal, path, importing=importing)
