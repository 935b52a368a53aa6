"""Turns a query's parameters into text, each with PostgreSQL's name for its type where that is definite."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from numbers import Integral, Real
from uuid import UUID

from ._values import to_json
from .errors import InvalidRequestError

ARRAY = "array"


def encode(params: object) -> list[dict[str, str | None]]:
    """Return the parameters as the API takes them."""
    if params is None:
        return []
    if not isinstance(params, (list, tuple)):
        message = f"params must be a list or a tuple, for $1 or ? in the statement, not a {type(params).__name__}"
        raise InvalidRequestError(message, "INVALID_QUERY")
    return [{"type": type_name, "text": text} for type_name, text in map(_typed, params)]


def _typed(value: object) -> tuple[str, str | None]:
    value = _plain(value)
    if value is None or isinstance(value, str):
        return "", value
    if isinstance(value, bool):
        return "bool", "t" if value else "f"
    if isinstance(value, Integral):
        # The narrowest, as for a literal: most of PostgreSQL's functions take no int8.
        bits = max(int(value), ~int(value)).bit_length()
        return "int4" if bits < 32 else "int8" if bits < 64 else "numeric", str(int(value))
    if isinstance(value, Decimal):
        return "numeric", str(value)
    if isinstance(value, Real):
        return "float8", repr(float(value))
    if isinstance(value, (bytes, bytearray, memoryview)):
        return "bytea", f"\\x{value.hex()}"
    if isinstance(value, datetime):
        return "timestamp" if value.utcoffset() is None else "timestamptz", value.isoformat(" ")
    if isinstance(value, date):
        return "date", value.isoformat()
    if isinstance(value, time):
        return "time" if value.utcoffset() is None else "timetz", value.isoformat()
    if isinstance(value, timedelta):
        return "interval", f"{value.days} days +{value.seconds}.{value.microseconds:06} seconds"
    if isinstance(value, UUID):
        return "uuid", str(value)
    if isinstance(value, Mapping):
        return "", to_json(value).decode()
    if isinstance(value, (list, tuple)):
        return ARRAY, "{" + ",".join(map(_element, value)) + "}"
    raise InvalidRequestError(f"a {type(value).__name__} cannot be a query's parameter", "INVALID_QUERY")


def _plain(value: object) -> object:
    """Unwrap what comes out of a DataFrame."""
    numpy, pandas = sys.modules.get("numpy"), sys.modules.get("pandas")
    if pandas is not None and (value is pandas.NA or value is pandas.NaT):
        return None
    if pandas is not None and isinstance(value, (pandas.Series, pandas.Index)):
        return list(value)
    if numpy is None or not isinstance(value, (numpy.generic, numpy.ndarray)):
        return value
    # In nanoseconds, a time would unwrap as an integer.
    return (value.astype(f"{value.dtype.kind}8[us]") if value.dtype.kind in "Mm" else value).tolist()


def _element(value: object) -> str:
    type_name, text = _typed(value)
    if text is None:
        return "NULL"
    return text if type_name == ARRAY else '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
