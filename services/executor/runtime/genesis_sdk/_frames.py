"""Makes a DataFrame of a query's rows. Only this module imports pandas."""

from __future__ import annotations

from contextlib import suppress
from datetime import timezone
from typing import Any

import pandas

from ._cells import DYNAMIC

_EXACT_IN_A_FLOAT = 1 << 53
_DTYPES = {
    "bool": "bool",
    "int2": "int64",
    "int4": "int64",
    "int8": "int64",
    "oid": "int64",
    "float4": "float64",
    "float8": "float64",
    "date": "datetime64[us]",
    "timestamp": "datetime64[us]",
    "timestamptz": "datetime64[us, UTC]",
    "interval": "timedelta64[us]",
}
_WITH_NULLS = {"bool": "boolean", "int64": "Int64"}
_TEXT = ("text", "varchar", "bpchar", "name")


def frame(names: list[str], types: list[str], rows: list[list[Any]]) -> pandas.DataFrame:
    """Give each column the dtype that fits its type, or `object` where that would change a value."""
    columns = zip(*rows) if rows else [()] * len(names)
    return pandas.DataFrame({name: _series(kind, list(values)) for name, kind, values in zip(names, types, columns)})


def _series(type_name: str, values: list[Any]) -> pandas.Series:
    if type_name == DYNAMIC:
        type_name = _common_type(values)
    if type_name in _TEXT:
        return pandas.Series(values, dtype=pandas.Series([""]).dtype)
    dtype = _DTYPES.get(type_name)
    if dtype is not None and not any(isinstance(value, str) for value in values):
        if any(value is None for value in values):
            dtype = _WITH_NULLS.get(dtype, dtype)
        # Older releases of pandas have a narrower range of times.
        with suppress(ValueError, TypeError, OverflowError):
            if type_name == "timestamptz":
                values = [value and value.astimezone(timezone.utc) for value in values]
            return pandas.Series(values, dtype=dtype)
    return pandas.Series(values, dtype=object)


def _common_type(values: list[Any]) -> str:
    kinds = {type(value) for value in values if value is not None}
    if kinds == {int}:
        return "int8"
    if kinds == {str}:
        return "text"
    are_floats = kinds in ({float}, {int, float})
    if are_floats and all(abs(value) <= _EXACT_IN_A_FLOAT for value in values if isinstance(value, int)):
        return "float8"
    return DYNAMIC
