"""Finds the names that a cell bound, and describes their values without running any of the cell's code."""

from __future__ import annotations

import ast
from collections import deque
from collections.abc import Collection, Iterator
from typing import Any

from coilpen_runtime.text import clip

_MAX_VARIABLES = 200
_MAX_NAME_BYTES = 256
_MAX_DIMENSIONS = 64
_SIZED: tuple[Any, ...] = (str, bytes, bytearray, list, tuple, dict, set, frozenset, deque, range)
# Their `shape` computes nothing. That of a lazy table, such as dask's, can.
_SHAPED = frozenset({"jax", "jaxlib", "numpy", "pandas", "polars", "pyarrow", "scipy", "tensorflow", "torch", "xarray"})
# A metaclass can override these attributes, but not what `type` itself knows.
_name_of, _bases_of, _members_of, _module_of = (
    vars(type)[name].__get__ for name in ("__name__", "__mro__", "__dict__", "__module__")
)


def identities(namespace: dict[str, Any]) -> dict[str, int]:
    """Return what each name is bound to, without keeping it alive: the cell may delete it to make room."""
    copy = namespace.copy()
    return dict(zip(copy, map(id, copy.values())))


def assigned_by(node: ast.AST) -> Iterator[str]:
    """Yield the names that a finished statement has bound, which identity misses if the address is the same."""
    if isinstance(node, ast.Name):
        if isinstance(node.ctx, ast.Store):
            yield node.id
    elif isinstance(node, ast.alias):
        yield node.asname or node.name.partition(".")[0]
    elif not isinstance(node, ast.AnnAssign) or node.value is not None:
        certain = ["targets", "target", "elts", "items", "optional_vars"]
        if isinstance(node, (ast.Import, ast.ImportFrom)):
            certain = ["names"]
        elif isinstance(node, (ast.For, ast.AsyncFor, ast.While, ast.With, ast.AsyncWith)):
            certain.append("body")
        for field in certain:
            children = getattr(node, field, None) or []
            for child in children if isinstance(children, list) else [children]:
                yield from assigned_by(child)


def members(namespace: dict[str, Any], before: dict[str, int], assigned: Collection[str]) -> dict[str, object]:
    """Return the `variables` and `more_variables` of a report."""
    bound = [
        (name, value)
        for name, value in namespace.copy().items()
        if type(name) is str and name[:1] != "_" and (before.get(name) != id(value) or name in assigned)
    ]
    described = [
        {
            "name": clip(name, _MAX_NAME_BYTES),
            "type": clip(_name_of(type(value)), _MAX_NAME_BYTES),
            "shape": _shape(value),
        }
        for name, value in bound[:_MAX_VARIABLES]
    ]
    return {"variables": described, "more_variables": len(bound) - len(described)}


def _shape(value: object) -> list[int] | None:
    try:
        for base in _bases_of(type(value)):
            if any(base is sized for sized in _SIZED):
                return [base.__len__(value)]
            shape = _members_of(base).get("shape")
            if shape is not None and _is_a_librarys(base):
                sizes = [int(size) for size in shape.__get__(value)]
                return sizes if len(sizes) <= _MAX_DIMENSIONS and all(0 <= size < 2**63 for size in sizes) else None
    except Exception:
        pass  # Its shape is unknown, or too large to count.
    return None


def _is_a_librarys(owner: type) -> bool:
    module = _module_of(owner)
    return type(module) is str and module.partition(".")[0] in _SHAPED
