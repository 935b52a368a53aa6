"""Builds the `__main__` module that code starts in."""

from __future__ import annotations

import builtins
import json
import sys
from importlib import import_module
from types import ModuleType

from .source import FILENAME

# `site` would add these, but a zygote starts without it.
if not hasattr(builtins, "exit"):
    _site = import_module("_sitebuiltins")
    vars(builtins).update(
        exit=_site.Quitter("exit", "Ctrl-D (i.e. EOF)"),
        quit=_site.Quitter("quit", "Ctrl-D (i.e. EOF)"),
        help=_site._Helper(),
    )


def new_main() -> ModuleType:
    """Return an empty module such as CPython gives a script."""
    module = ModuleType("__main__")
    # `inspect` finds the source of a class through its module's file.
    vars(module).update(__builtins__=builtins, __file__=FILENAME, __cached__=None)
    if sys.version_info < (3, 14):
        module.__annotations__ = {}
    return module


def identifier(name: str) -> str:
    """Return `name` as the compiler would store it."""
    if name.isascii():
        return name
    from unicodedata import normalize  # noqa: PLC0415 - large, and seldom needed

    return normalize("NFKC", name)


def bind_variables(namespace: dict[str, object], variables_json: str) -> None:
    """Make each member of a JSON object a global."""
    if not variables_json:
        return
    variables = _parse(variables_json)
    if not isinstance(variables, dict):
        raise TypeError("variables must be a JSON object")
    for given, value in variables.items():
        name = identifier(given)
        if name.startswith("__") and name.endswith("__"):
            raise ValueError(f"the variable name {given!r} is reserved: Python keeps __names__ like it for itself")
        namespace[name] = value


def bind_modules(namespace: dict[str, object], libraries: list[str], preloaded_names: list[str]) -> None:
    """Import and bind what the code uses without importing it."""
    # Unlike `import_module`, `__import__` keeps importlib's frames out of a traceback.
    for library in libraries:
        namespace[library.partition(".")[0]] = __import__(library)
    for name in preloaded_names:
        if name not in namespace:
            try:
                namespace[name] = __import__(name)
            except ModuleNotFoundError as missing:
                if missing.name != name:
                    raise


def _parse(text: str) -> object:
    """Parse JSON with no limit on the length of an integer, and leave the limit in place for the code."""
    if not hasattr(sys, "get_int_max_str_digits"):
        return json.loads(text)
    limit = sys.get_int_max_str_digits()
    sys.set_int_max_str_digits(0)
    try:
        return json.loads(text)
    finally:
        sys.set_int_max_str_digits(limit)
