"""Stand-ins for numpy's types. They are asked for only once the code has such a value, so numpy is never imported."""

from __future__ import annotations

from sys import modules
from typing import Any

from . import stdlib_values
from .pristine import BUILTINS
from .standins import BATCH_ITEMS, MISSING, Items, Members, in_batches, unsupported

__builtins__ = BUILTINS

_DOUBLE_BYTES = 8
_SECONDS_IN = {"W": 604800, "D": 86400, "h": 3600, "m": 60, "s": 1}
_DIGITS_OF = {"ms": 3, "us": 6, "ns": 9, "ps": 12, "fs": 15, "as": 18}

# The shortest that an element can be written, with its comma: `0.0,` and `true,`. Other kinds take at least two bytes.
_LEAST_BYTES = {"f": 4, "b": 5, "M": 5, "m": 5}


def stand_in(value: Any) -> object:
    """Return something nearer to JSON than `value`, or raise ConversionError."""
    numpy = modules["numpy"]
    if isinstance(value, numpy.generic):
        return _scalar(value)
    if isinstance(value, numpy.ndarray):
        return _array(value)
    if isinstance(value, numpy.dtype):
        return str(value)
    return stdlib_values.stand_in(value)


def cells(array: Any) -> list[Any]:
    """Return a small array's elements, as Python's own values wherever those say the same."""
    kind = array.dtype.kind
    if kind == "f" and array.itemsize != _DOUBLE_BYTES:
        # By way of its shortest text, a float32 0.1 stays 0.1 and does not become 0.10000000149011612.
        array = array.astype(str).astype(float)
    return array.tolist() if kind in "biufUSOT" else list(array)


def _scalar(value: Any) -> object:
    kind = value.dtype.kind
    if kind in "biuUS":
        return value.item()
    if kind == "f":
        return float(value if value.itemsize == _DOUBLE_BYTES else str(value))
    if kind == "M":
        return _datetime(value)
    if kind == "m":
        return _timedelta(value)
    if kind == "V":
        return value.tobytes() if value.dtype.names is None else _record(value)
    raise unsupported(value)


def _record(value: Any) -> Members:
    names = value.dtype.names
    return Members(len(names), ((name, value[name]) for name in names))


def _array(array: Any) -> object:
    ma = modules.get("numpy.ma")
    masked = ma is not None and isinstance(array, ma.MaskedArray)
    if not masked:
        # A row of a `matrix` is a matrix again, without end.
        array = modules["numpy"].asarray(array)
    if array.ndim == 0:
        if array.dtype.names is not None:
            return _record(array)
        return MISSING if masked and array.mask else array[()]

    count = len(array)
    leaves = 1
    for length in array.shape:
        if length == 0:
            break
        leaves *= length
    long_rows = leaves > count * BATCH_ITEMS

    def read(part: slice) -> list[Any]:
        if long_rows or (masked and (array.ndim > 1 or array.dtype.names is not None)):
            return list(array[part])
        if masked:
            hidden = modules["numpy.ma"].getmaskarray(array[part]).tolist()
            return [MISSING if hide else cell for hide, cell in zip(hidden, cells(array.data[part]))]
        return cells(array[part])

    least = leaves * (_LEAST_BYTES.get(array.dtype.kind, 2) if array.size else 2)
    return Items(count, in_batches(count, leaves * max(array.itemsize, _DOUBLE_BYTES), read), least)


def _datetime(value: Any) -> object:
    text = str(value)
    if text == "NaT":
        return MISSING
    whole, _, fraction = text.partition(".")
    if "T" in whole:
        whole += ":00" * (2 - whole.count(":"))
    # As `isoformat` writes it, so that an instant reads the same whichever type or unit held it.
    fraction = fraction.rstrip("0")
    return f"{whole}.{fraction.ljust(max(6, (len(fraction) + 2) // 3 * 3), '0')}" if fraction else whole


def _timedelta(value: Any) -> object:
    numpy = modules["numpy"]
    if numpy.isnat(value):
        return MISSING
    unit, multiple = numpy.datetime_data(value.dtype)
    ticks = int(value.astype("int64")) * multiple
    if unit in _DIGITS_OF:
        return stdlib_values.duration(ticks, _DIGITS_OF[unit])
    if unit in _SECONDS_IN:
        return stdlib_values.duration(ticks * _SECONDS_IN[unit], 0)
    if unit in ("Y", "M"):
        return f"{'-' if ticks < 0 else ''}P{abs(ticks)}{unit}"
    return ticks
