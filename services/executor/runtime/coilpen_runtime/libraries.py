"""Serves a check's pinned libraries from memory."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType

from . import source

_RUNTIME = ("__main__", "coilpen_runtime", "coilpen_session", "genesis", "genesis_sdk")


def serve(sources: Mapping[str, str]) -> None:
    """Make each text importable by its name, ahead of any installed package. Raises if one cannot be."""
    tops = {name.partition(".")[0] for name in sources}
    for name in sources:
        if not all(part.isidentifier() for part in name.split(".")):
            raise ValueError(f"the library name {name!r} is not one that `import` takes")
        if _is_taken(name.partition(".")[0]):
            raise ValueError(f"the library {name!r} would hide a module of Python or the runtime; give it another name")
    sys.meta_path.insert(0, _Shelf(sources))
    for name in [name for name in sys.modules if name.partition(".")[0] in tops]:
        del sys.modules[name]


def _is_taken(name: str) -> bool:
    if name in _RUNTIME or name in sys.builtin_module_names:
        return True
    if sys.version_info >= (3, 10):
        return name in sys.stdlib_module_names
    folder = os.path.dirname(os.__file__)
    return PathFinder.find_spec(name, [folder, os.path.join(folder, "lib-dynload")]) is not None


def _filename(name: str) -> str:
    return f"{source.LIBRARY_PREFIX}{name}>"


class _Shelf:
    """A finder and a loader. A package that only holds libraries is empty, and no folder can add to it."""

    def __init__(self, sources: Mapping[str, str]) -> None:
        self._sources = sources
        self._packages = {name[:end] for name in sources for end, letter in enumerate(name) if letter == "."}
        self._programs = {name: source.compiled(text, _filename(name)) for name, text in sources.items()}

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in self._sources and name not in self._packages:
            return None
        return ModuleSpec(name, self, origin=_filename(name), is_package=name in self._packages)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        name = module.__name__
        if name in self._sources:
            module.__file__ = _filename(name)
            source.register(self._sources[name], module.__file__)
            exec(self._programs[name], vars(module))
