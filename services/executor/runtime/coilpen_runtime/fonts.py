"""Spares each run matplotlib's search for fonts, which takes seconds on a host that has many.

A zygote that loads matplotlib hands the list that it made to the executor. Every sandbox of the build can then read it,
and copies it to where matplotlib looks, but only if the code goes on to import matplotlib.
"""

from __future__ import annotations

import os
import sys


def _is_font_list(name: str) -> bool:
    return name.startswith("fontlist-") and name.endswith(".json")


def _cache_folder() -> str:
    caches = os.environ.get("XDG_CACHE_HOME") or os.path.join(os.environ.get("HOME", "/"), ".cache")
    return os.path.join(caches, "matplotlib")


class _Seeder:
    """An import finder that finds nothing, and is there to be asked."""

    def __init__(self, caches: str) -> None:
        self._caches = caches

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name != "matplotlib.font_manager":
            return
        try:
            os.makedirs(_cache_folder(), exist_ok=True)
            for file in filter(_is_font_list, os.listdir(self._caches)):
                with open(f"{self._caches}/{file}", "rb") as seed, open(f"{_cache_folder()}/{file}", "wb") as copy:
                    copy.write(seed.read())
        except OSError:
            pass  # matplotlib makes the list again.


def seed_on_import(caches: str) -> None:
    """Arrange for the font lists in the folder `caches` to be in place when matplotlib wants them."""
    sys.meta_path.insert(0, _Seeder(caches))


def made() -> list[str]:
    """Return the paths of the font lists that this process has."""
    folder = _cache_folder()
    return [f"{folder}/{name}" for name in os.listdir(folder) if _is_font_list(name)] if os.path.isdir(folder) else []
