"""Writes a Python value as compact UTF-8 JSON, within a budget of bytes."""

from __future__ import annotations

from _json import encode_basestring, make_encoder, scanstring
from binascii import b2a_base64
from collections.abc import Callable, Iterable
from itertools import chain
from typing import Any

from . import numpy_values, pandas_values, stdlib_values
from .pristine import BUILTINS
from .standins import LEAST_MEMBER_BYTES, Binary, ConversionError, Items, Members, type_name, unsupported
from .text import clip, message_of, utf8

__builtins__ = BUILTINS

MAX_DEPTH = 1000
FRAMES_NEEDED = 3 * MAX_DEPTH + 200
"""The recursion limit under which a value of the greatest depth can be written."""

_INFINITY = float("inf")
_SHORT_INT_BITS = 2000  # Fewer digits than the lowest limit that `sys.set_int_max_str_digits` accepts.
_KEY_BYTES_SHOWN = 120
_PROJECT_AFTER_BYTES = 1 << 18
_PROJECT_AFTER_ITEMS = 64

_SCALARS = frozenset({str, int, float, bool, type(None)})
_BULK_CELLS = range(16, 1 << 16)
_encode_in_bulk = make_encoder(None, unsupported, encode_basestring, None, ":", ",", False, False, False)


class OverBudgetError(Exception):
    """The JSON would be longer than was allowed."""


class Writer:
    """Converts one value, and notes what the JSON does not show.

    `non_finite` says whether anything became null for want of a number, and `index_dropped` whether a DataFrame's
    records leave out an index that may have held data.
    """

    def __init__(self, budget: int, *, may_estimate: bool = False) -> None:
        """With `may_estimate`, give up on a long container as soon as its start suggests that it will not fit."""
        self.non_finite = False
        self.index_dropped = False
        self._budget = budget
        self._may_estimate = may_estimate
        self._out = bytearray()
        self._enclosing: set[int] = set()
        self._converters: dict[int, tuple[type, Callable[[Any], object]]] = {}

    @property
    def written(self) -> int:
        """How many bytes have been produced, which measures the work done even if it came to nothing."""
        return len(self._out)

    def convert(self, value: object) -> bytes:
        """Return the JSON, or raise ConversionError or OverBudgetError."""
        self._write(value)
        self._require(0)
        return bytes(self._out)

    def _require(self, size: int) -> None:
        if len(self._out) + size > self._budget:
            raise OverBudgetError

    def _write(self, value: Any) -> None:
        kind = type(value)
        if kind is str:
            self._require(len(value))
            self._out += utf8(encode_basestring(value))
        elif kind is int:
            if value.bit_length() <= _SHORT_INT_BITS:
                self._out += b"%d" % value
            else:
                self._require(value.bit_length() * 3 // 10)
                self._out += stdlib_values.long_digits(value).encode()
        elif kind is float:
            if -_INFINITY < value < _INFINITY:
                self._out += b"%r" % value
            else:
                self.non_finite = True
                self._out += b"null"
        elif value is None:
            self._out += b"null"
        elif kind is bool:
            self._out += b"true" if value else b"false"
        else:
            self._write_other(value)

    def _write_other(self, value: Any) -> None:
        if id(value) in self._enclosing:
            raise ConversionError(ValueError, f"is a circular reference to the {type_name(value)} that contains it")
        if len(self._enclosing) >= MAX_DEPTH:
            raise ConversionError(ValueError, f"is nested more than {MAX_DEPTH} levels deep")
        self._enclosing.add(id(value))
        try:
            kind = type(value)
            if kind is dict:
                self._write_members(len(value), value.items())
            elif kind is list or kind is tuple:
                self._write_items(stdlib_values.items_of(value))
            else:
                stand_in: Any = self._converter(kind)(value)
                if type(stand_in) is Items:
                    self._write_items(stand_in)
                elif type(stand_in) is Members:
                    self._write_members(stand_in.count, stand_in.pairs)
                elif type(stand_in) is Binary:
                    self._require(stand_in.view.nbytes * 4 // 3)
                    self._out += b'"%b"' % b2a_base64(stand_in.view.tobytes(), newline=False)
                else:
                    self._write(stand_in)
        except (ConversionError, OverBudgetError, MemoryError):
            raise
        except Exception as error:
            problem = f"is of type {type_name(value)}, and reading it raised {type_name(error)}: {message_of(error)}"
            raise ConversionError(ValueError, problem) from error
        self._enclosing.remove(id(value))

    def _converter(self, kind: type) -> Callable[[Any], object]:
        # By identity, since a metaclass can make a class unhashable. The entry keeps the class, and so its id, alive.
        if id(kind) not in self._converters:
            packages = {str(base.__module__).partition(".")[0] for base in kind.__mro__}
            convert = stdlib_values.stand_in
            if "pandas" in packages:
                convert = self._from_pandas
            elif "numpy" in packages:
                convert = numpy_values.stand_in
            self._converters[id(kind)] = (kind, convert)
        return self._converters[id(kind)][1]

    def _from_pandas(self, value: Any) -> object:
        return pandas_values.stand_in(value, self._key_text, self._note_index_dropped)

    def _note_index_dropped(self) -> None:
        self.index_dropped = True

    def _write_items(self, items: Items) -> None:
        self._require(items.least_bytes)
        out = self._out
        out += b"["
        start = len(out)
        done = 0
        for batch in items.batches:
            if self._write_in_bulk(batch):
                done += len(batch)
            else:
                try:
                    for item in batch:
                        self._write(item)
                        out += b","
                        done += 1
                except ConversionError as error:
                    error.steps.append(f"[{done}]")
                    raise
            self._check_progress(start, done, items.count)
        out[len(out) - bool(done) :] = b"]"

    def _write_members(self, count: int, pairs: Iterable[tuple[object, object]]) -> None:
        self._require(count * LEAST_MEMBER_BYTES)
        out = self._out
        out += b"{"
        start = len(out)
        names: set[bytes] = set()
        for key, value in pairs:
            text = self._key_text(key)
            self._require(len(text))
            name = utf8(encode_basestring(text))
            if name in names:
                raise ConversionError(ValueError, f"has two keys that both become {_shown(name.decode())}")
            names.add(name)
            out += name
            out += b":"
            try:
                self._write(value)
            except ConversionError as error:
                error.steps.append(f"[{_shown(text if type(key) is int else name.decode())}]")
                raise
            out += b","
            if not len(names) % _PROJECT_AFTER_ITEMS:
                self._check_progress(start, len(names), count)
        out[len(out) - bool(names) :] = b"}"

    def _check_progress(self, start: int, done: int, count: int) -> None:
        size = len(self._out) - start
        if self._may_estimate and size > _PROJECT_AFTER_BYTES and done >= _PROJECT_AFTER_ITEMS:
            # A quarter is taken off, in case the rest is shorter than the start.
            self._require(size * (count - done) // done * 3 // 4)
        self._require(0)

    def _write_in_bulk(self, batch: list[Any]) -> bool:
        """Hand a batch of plain values, or of flat rows of them, to the C encoder. Return whether that was possible."""
        if len(batch) < _BULK_CELLS.start:
            return False
        cells = batch
        row = type(batch[0])
        if row is dict or row is list or row is tuple:
            if not all(type(each) is row for each in batch) or sum(map(len, batch)) not in _BULK_CELLS:
                return False
            cells = list(chain.from_iterable(batch))
            if row is dict:
                if not all(type(key) is str for key in cells):
                    return False
                cells += chain.from_iterable(map(dict.values, batch))
        try:
            if not _SCALARS.issuperset(map(type, cells)):
                return False
            if max(map(int.bit_length, filter(int.__instancecheck__, cells)), default=0) > _SHORT_INT_BITS:
                return False
            self._require(sum(map(len, filter(str.__instancecheck__, cells))))
            text = "".join(_encode_in_bulk(batch, 0)).encode()
        except (TypeError, ValueError):
            return False  # An unhashable class, a NaN or a lone surrogate.
        self._out += memoryview(text)[1:-1]
        self._out += b","
        return True

    def _key_text(self, key: object) -> str:
        """A key that converts to a string is that string. Any other is its JSON text."""
        if type(key) is str:
            return key
        if type(key) is float and abs(key) == _INFINITY:
            return "Infinity" if key > 0 else "-Infinity"
        start = len(self._out)
        try:
            self._write(key)
        except ConversionError as error:
            raise ConversionError(error.kind, error.explain("has a key that")) from error.__cause__
        text = self._out[start:].decode()
        del self._out[start:]
        return scanstring(text, 1)[0] if text.startswith('"') else text


def _shown(key: str) -> str:
    return clip(key, _KEY_BYTES_SHOWN).replace("\n", " ")
