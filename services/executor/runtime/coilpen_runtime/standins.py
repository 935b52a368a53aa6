"""What a value turns into on its way to JSON, when that is not a plain Python value.

Containers are lazy and know their least possible size, so that a huge one is turned down before it is read.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from .pristine import BUILTINS

__builtins__ = BUILTINS

MISSING = float("nan")
"""Stands for NaT, NA and masked values, which become null with the same warning as NaN."""

LEAST_MEMBER_BYTES = len('"":0,')
BATCH_ITEMS = 1024
_BATCH_BYTES = 1 << 18


class Items:
    """A JSON array, read a batch at a time."""

    __slots__ = ("batches", "count", "least_bytes")

    def __init__(self, count: int, batches: Iterable[list[Any]], least_bytes: int = 0) -> None:
        self.count = count
        self.batches = batches
        self.least_bytes = max(least_bytes, 2 * count)


class Members:
    """A JSON object, whose keys are still to be made strings."""

    __slots__ = ("count", "pairs")

    def __init__(self, count: int, pairs: Iterable[tuple[Any, Any]]) -> None:
        self.count = count
        self.pairs = pairs


class Binary:
    """Bytes, still to be put in base64."""

    __slots__ = ("view",)

    def __init__(self, view: memoryview) -> None:
        self.view = view


class ConversionError(Exception):
    """A value has no JSON form. Each container around it adds a step to the path as this passes through."""

    def __init__(self, kind: type[Exception], problem: str) -> None:
        super().__init__(problem)
        self.kind = kind
        self.problem = problem
        self.steps: list[str] = []

    def explain(self, name: str) -> str:
        """Say what is wrong, and where it is in the variable called `name`."""
        return f"{name}{''.join(reversed(self.steps))} {self.problem}"


def unsupported(value: object) -> ConversionError:
    """Return the error for a value whose type has no JSON form."""
    return ConversionError(TypeError, f"is of type {type_name(value)}, which has no JSON form")


def type_name(value: object) -> str:
    """Name a value's type, with its module where that helps."""
    kind = type(value)
    return kind.__name__ if kind.__module__ in ("builtins", "__main__") else f"{kind.__module__}.{kind.__name__}"


def in_batches(count: int, stored_bytes: int, read: Callable[[slice], list[Any]]) -> Iterable[list[Any]]:
    """Read `count` items that occupy `stored_bytes`, few enough at a time that no batch is a large copy."""
    step = max(1, min(BATCH_ITEMS, _BATCH_BYTES * count // max(stored_bytes, 1)))
    return (read(slice(start, start + step)) for start in range(0, count, step))
