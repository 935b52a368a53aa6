"""Turns the cells of a query's answer into Python values, by the type of their column.

A value that its Python type cannot hold, such as the date "infinity", stays as the database's text.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from typing import Any
from uuid import UUID

Reader = Callable[[Any], Any]

DYNAMIC = "dynamic"
"""The type of each SQLite column, since there every cell has its own."""

# Before Python 3.11, `fromisoformat` takes neither ".5" nor "+02".
_TIME = re.compile(r"(\d\d):(\d\d):(\d\d)(?:\.(\d{1,6}))?(?:([+-])(\d\d)(?::(\d\d))?(?::(\d\d))?)?")
_INTERVAL = re.compile(
    r"(?:([+-]?\d+) years? ?)?(?:([+-]?\d+) mons? ?)?(?:([+-]?\d+) days? ?)?"
    r"(?:([+-]?)(\d+):(\d\d):(\d\d)(?:\.(\d{1,6}))?)?"
)
_ARRAY_PART = re.compile(r'[{}]|"[^"\\]*(?:\\.[^"\\]*)*"|[^{},]+', re.DOTALL)
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)


def reader(type_name: str) -> Reader:
    """Return the function that reads a column's cells, other than NULL."""
    if type_name.endswith("[]"):
        element = reader(type_name[:-2])
        return lambda text: _array(text, element)
    parse = _PARSERS.get(type_name, str)

    def read(cell: Any) -> Any:
        try:
            return parse(cell)
        except (ValueError, ArithmeticError, RecursionError):
            return cell

    return read


def _parts(pattern: re.Pattern[str], text: str) -> tuple[str, ...]:
    match = pattern.fullmatch(text)
    if match is None:
        raise ValueError(text)
    return match.groups("0")


def _time(text: str) -> time:
    hour, minute, second, fraction, sign, *offset = _parts(_TIME, text)
    zone = None if sign == "0" else timezone(_span(sign, offset[0], offset[1], offset[2], "0"))
    return time(int(hour), int(minute), int(second), int(fraction.ljust(6, "0")), zone)


def _timestamp(text: str) -> datetime:
    day, _, clock = text.partition(" ")
    return datetime.combine(date.fromisoformat(day), _time(clock))


def _span(sign: str, hours: str, minutes: str, seconds: str, fraction: str) -> timedelta:
    whole = timedelta(hours=int(hours), minutes=int(minutes), seconds=int(seconds))
    span = whole + timedelta(microseconds=int(fraction.ljust(6, "0")))
    return -span if sign == "-" else span


def _interval(text: str) -> timedelta:
    """A timedelta has no months, so a month is 30 days and a year 365."""
    years, months, days, *clock = _parts(_INTERVAL, text)
    return timedelta(days=365 * int(years) + 30 * int(months) + int(days)) + _span(*clock)


def _array(text: str, element: Reader) -> Any:
    open_lists: list[list[Any]] = [[]]
    # Bounds, as in "[0:1]={a,b}", come before the first brace.
    for part in _ARRAY_PART.findall(text, text.find("{")):
        if part == "{":
            open_lists.append([])
        elif part == "}":
            finished = open_lists.pop()
            open_lists[-1].append(finished)
        elif part.startswith('"'):
            open_lists[-1].append(element(_ESCAPE.sub(r"\1", part[1:-1])))
        else:
            open_lists[-1].append(None if part == "NULL" else element(part))
    return open_lists[0][0]


def _dynamic(cell: Any) -> Any:
    if not isinstance(cell, dict):
        return cell
    return bytes.fromhex(cell["bytes"]) if "bytes" in cell else float(cell["float"])


_PARSERS: dict[str, Reader] = {
    DYNAMIC: _dynamic,
    "bool": lambda text: text == "t",
    "int2": int,
    "int4": int,
    "int8": int,
    "oid": int,
    "numeric": Decimal,
    "float4": float,
    "float8": float,
    "bytea": lambda text: bytes.fromhex(text.removeprefix("\\x")),
    "date": date.fromisoformat,
    "time": _time,
    "timetz": _time,
    "timestamp": _timestamp,
    "timestamptz": _timestamp,
    "interval": _interval,
    "uuid": UUID,
    "json": json.loads,
    "jsonb": json.loads,
}
