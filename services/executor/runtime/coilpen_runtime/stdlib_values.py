"""Stand-ins for the standard library's types, and for classes built on them."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence, Set, ValuesView
from itertools import islice
from sys import maxsize, modules
from typing import Any

from .pristine import BUILTINS
from .standins import BATCH_ITEMS, MISSING, Binary, Items, Members, unsupported

__builtins__ = BUILTINS

_DIRECT_BITS = 4096


def stand_in(value: Any) -> object:
    """Return something nearer to JSON than `value`, or raise ConversionError."""
    kind = type(value)
    # A dataclass or a namedtuple is known by its fields, whatever else it inherits.
    if hasattr(kind, "__dataclass_fields__") and not hasattr(kind, "__members__"):
        fields = modules["dataclasses"].fields(value)
        return Members(len(fields), ((field.name, getattr(value, field.name)) for field in fields))
    if issubclass(kind, tuple):
        names = getattr(kind, "_fields", None)
        if isinstance(names, tuple) and len(names) == len(value):
            return Members(len(names), zip(names, value))
    for base in kind.__mro__:
        convert = _BY_CLASS.get((base.__module__, base.__name__))
        if convert is not None:
            return convert(value)
    if issubclass(kind, Mapping):
        return Members(len(value), value.items())
    if issubclass(kind, (Sequence, Set, ValuesView)):
        return items_of(value)
    if hasattr(kind, "__fspath__"):
        path = value.__fspath__()
        return path.decode("utf-8", "replace") if isinstance(path, bytes) else path
    raise unsupported(value)


def items_of(values: Collection[object]) -> Items:
    """Return a collection's items in its own order."""
    return Items(len(values), _batches(values))


def duration(ticks: int, digits: int) -> str:
    """Write a count of 10**-digits seconds as an ISO 8601 duration, such as "-P1DT2H0.5S"."""
    seconds, fraction = divmod(abs(ticks), 10**digits)
    minutes, seconds = divmod(seconds, 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    time = (f"{hours}H" if hours else "") + (f"{minutes}M" if minutes else "")
    if fraction:
        time += f"{seconds}.{fraction:0{digits}}".rstrip("0") + "S"
    elif seconds or not ticks:
        time += f"{seconds}S"
    return ("-P" if ticks < 0 else "P") + (f"{days}D" if days else "") + (f"T{time}" if time else "")


def long_digits(number: int) -> str:
    """Write an integer of any length. `repr` refuses long ones, and before Python 3.12 takes quadratic time."""
    from decimal import MAX_EMAX, MAX_PREC, Context, Decimal  # noqa: PLC0415 - large, and seldom needed

    exact = Context(prec=MAX_PREC, Emax=MAX_EMAX)
    powers: dict[int, Decimal] = {}

    def convert(part: int, bits: int) -> Decimal:
        if bits <= _DIRECT_BITS:
            return Decimal(part)
        half = bits // 2
        if half not in powers:
            powers[half] = exact.power(2, half)
        high = part >> half
        return exact.fma(convert(high, bits - half), powers[half], convert(part - (high << half), half))

    return str(convert(number, number.bit_length()))


def _batches(values: Collection[object]) -> Iterator[list[object]]:
    remaining = iter(values)
    while batch := list(islice(remaining, BATCH_ITEMS)):
        yield batch


def _sorted_batches(values: Set[Any]) -> Iterator[list[object]]:
    # The order of a set of strings differs from one zygote to the next.
    try:
        ordered: Collection[object] = sorted(values)
    except (TypeError, ArithmeticError):
        ordered = values
    yield from _batches(ordered)


def _set(values: Set[Any]) -> Items:
    return Items(len(values), _sorted_batches(values))


def _range(numbers: range) -> Items:
    # `len` overflows on a longer range, and one of this length is over any budget already.
    return items_of(numbers[:maxsize])


def _timedelta(value: Any) -> str:
    return duration((value.days * 86400 + value.seconds) * 10**6 + value.microseconds, 6)


# Keyed by name, so that none of these modules has to be imported.
_BY_CLASS: dict[tuple[str, str], Callable[[Any], object]] = {
    ("builtins", "str"): str.__str__,
    ("builtins", "int"): int.__int__,
    ("builtins", "float"): float.__float__,
    ("builtins", "bytes"): lambda value: Binary(memoryview(value)),
    ("builtins", "bytearray"): lambda value: Binary(memoryview(value)),
    ("builtins", "memoryview"): Binary,
    ("builtins", "set"): _set,
    ("builtins", "frozenset"): _set,
    ("builtins", "range"): _range,
    ("array", "array"): items_of,
    ("collections", "UserString"): str,
    ("datetime", "date"): lambda value: value.isoformat(),
    ("datetime", "time"): lambda value: value.isoformat(),
    ("datetime", "timedelta"): _timedelta,
    ("decimal", "Decimal"): lambda value: str(value) if value.is_finite() else MISSING,
    ("enum", "Enum"): lambda member: member.value,
    ("uuid", "UUID"): str,
}
