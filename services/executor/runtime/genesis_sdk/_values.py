"""Turns the values of data work into JSON's, without importing the libraries that they come from."""

from __future__ import annotations

import json
import sys
from binascii import b2a_base64
from collections.abc import Iterable, Mapping
from math import isfinite
from os import PathLike, fspath
from typing import Any


def is_a(value: object, module: str, *names: str) -> bool:
    """Whether it is of one of a module's classes. It cannot be if nothing has imported the module."""
    loaded = sys.modules.get(module)
    return loaded is not None and isinstance(value, tuple(getattr(loaded, name) for name in names))


def to_json(value: object, **layout: Any) -> bytes:
    """Return strict JSON in UTF-8. A lone surrogate becomes its JSON escape."""
    return json.dumps(plain(value), ensure_ascii=False, **layout).encode(errors="backslashreplace")


def table(frame: Any) -> tuple[list[str], Iterable[tuple[Any, ...]]]:
    """Return a DataFrame's columns and rows. An index with a name holds data, so it comes first."""
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()
    return [_key(column) for column in frame.columns], frame.itertuples(index=False, name=None)


def plain(value: Any) -> Any:
    """Return the value as dicts, lists and scalars. Whatever is missing or not finite becomes None."""
    if value is None or type(value) in (str, int, bool):
        return value
    if isinstance(value, float):
        return float(value) if isfinite(value) else None
    if isinstance(value, Mapping):
        return _members(value.items())
    if isinstance(value, (list, tuple)):
        return [plain(item) for item in value]
    if is_a(value, "numpy", "generic", "ndarray"):
        return _from_numpy(value)
    pandas = sys.modules.get("pandas")
    if pandas is not None:
        if value is pandas.NA or value is pandas.NaT:
            return None
        if isinstance(value, pandas.DataFrame):
            columns, rows = table(value)
            return [_members(zip(columns, row)) for row in rows]
        if isinstance(value, pandas.Series):
            is_numbered = value.index.equals(pandas.RangeIndex(len(value))) or not value.index.is_unique
            return plain(list(value)) if is_numbered else _members(value.items())
        if isinstance(value, (pandas.Period, pandas.Interval)):
            return str(value)
    return _from_the_standard_library(value)


def _members(pairs: Iterable[tuple[Any, Any]]) -> dict[str, Any]:
    members: dict[str, Any] = {}
    for key, item in pairs:
        name = _key(key)
        if name in members:
            raise ValueError(f"two keys or columns would both be written as {name!r}; rename one")
        members[name] = plain(item)
    return members


def _key(key: object) -> str:
    converted = plain(key)
    return converted if isinstance(converted, str) else json.dumps(converted, ensure_ascii=False)


def _from_numpy(value: Any) -> Any:
    kind = value.dtype.kind
    if value.ndim:
        return [plain(item) for item in (value if kind in "mMf" else value.tolist())]
    if kind in "mM" and str(value) == "NaT":
        return None
    if kind == "M":
        return str(value)
    if kind == "m":
        return float(value / sys.modules["numpy"].timedelta64(1, "s"))
    # By way of text, so that a float32's 0.1 stays 0.1.
    return plain(float(str(value)) if kind == "f" else value.item())


def _from_the_standard_library(value: Any) -> Any:
    if is_a(value, "enum", "Enum"):
        return plain(value.value)
    if isinstance(value, (str, int)):
        return value
    if is_a(value, "decimal", "Decimal"):
        return str(value) if value.is_finite() else None
    if is_a(value, "datetime", "date", "time"):
        return value.isoformat()
    if is_a(value, "datetime", "timedelta"):
        return value.total_seconds()
    if is_a(value, "uuid", "UUID") or is_a(value, "fractions", "Fraction"):
        return str(value)
    if isinstance(value, (bytes, bytearray, memoryview)):
        return b2a_base64(value, newline=False).decode()
    if isinstance(value, PathLike):
        return plain(fspath(value))
    if hasattr(type(value), "__dataclass_fields__"):
        return {field.name: plain(getattr(value, field.name)) for field in sys.modules["dataclasses"].fields(value)}
    if isinstance(value, Iterable):
        return [plain(item) for item in value]
    raise TypeError(f"a value of type {type(value).__name__} cannot be written as JSON; convert it first")
