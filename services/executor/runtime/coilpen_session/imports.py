"""Adjusts a module once it is loaded, whether that was before now, is later or is never."""

from __future__ import annotations

import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec, SourceFileLoader, SourcelessFileLoader
from types import ModuleType
from typing import Any

_Adjustment = Callable[[Any], None]


class _Finder:
    """Finds what the other finders do, and has its loader go on to the adjustment."""

    def __init__(self) -> None:
        self.adjustments: dict[str, _Adjustment] = {}

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        adjust = self.adjustments.get(name)
        if adjust is None:
            return None
        # Only those that come later: one that came earlier may be asking in the same way.
        others = [finder for finder in sys.meta_path[sys.meta_path.index(self) + 1 :] if hasattr(finder, "find_spec")]
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        # A loader of these kinds serves only the one module.
        if spec is not None and isinstance(spec.loader, (SourceFileLoader, SourcelessFileLoader)):
            execute = spec.loader.exec_module

            def execute_and_adjust(module: ModuleType) -> None:
                execute(module)
                _apply(adjust, module)

            vars(spec.loader)["exec_module"] = execute_and_adjust
        return spec


_finder = _Finder()


def when_loaded(name: str, adjust: _Adjustment) -> None:
    """Call `adjust` with the module."""
    if sys.modules.get(name) is not None:
        _apply(adjust, sys.modules[name])
        return
    if _finder not in sys.meta_path:
        sys.meta_path.insert(0, _finder)
    _finder.adjustments[name] = adjust


def _apply(adjust: _Adjustment, module: ModuleType) -> None:
    try:
        adjust(module)
    except Exception as error:
        # An environment can have any release of it, and it is of more use unadjusted than not at all.
        print(f"coilpen: {module.__name__} could not be set up for a session: {error!r}", file=sys.stderr)
