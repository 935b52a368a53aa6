"""The libraries that a fork breaks once they have been used, as their pools of threads stay behind."""

from __future__ import annotations

import sys

MODULES = ("polars",)


def loaded() -> list[str]:
    """Return those that this process has imported."""
    return [name for name in MODULES if sys.modules.get(name) is not None]
