"""Stand-ins for pandas' types. They are asked for only once the code has such a value, so pandas is never imported."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from sys import modules
from typing import Any

from . import numpy_values, stdlib_values
from .pristine import BUILTINS
from .standins import LEAST_MEMBER_BYTES, MISSING, ConversionError, Items, Members, in_batches

__builtins__ = BUILTINS


def stand_in(value: Any, key_text: Callable[[object], str], on_index_dropped: Callable[[], None]) -> object:
    """Return something nearer to JSON than `value`, or raise ConversionError."""
    pandas = modules["pandas"]
    if value is pandas.NaT or value is pandas.NA:
        return MISSING
    if isinstance(value, pandas.DataFrame):
        rows, columns = value.shape
        return Items(rows, _records(value, key_text, on_index_dropped), rows * columns * LEAST_MEMBER_BYTES)
    if isinstance(value, pandas.Series):
        return Members(len(value), _labelled(value))
    if isinstance(value, (pandas.Index, pandas.api.extensions.ExtensionArray)):
        return Items(len(value), in_batches(len(value), 0, lambda part: _cells(value[part])))
    if isinstance(value, pandas.Timedelta):
        return value.to_timedelta64()
    if isinstance(value, (pandas.Period, pandas.Interval, pandas.api.extensions.ExtensionDtype)):
        return str(value)
    return stdlib_values.stand_in(value)


def _storage(series: Any) -> Any:
    """Return the array behind a Series: it is many times cheaper to slice."""
    return series.to_numpy() if isinstance(series.dtype, modules["numpy"].dtype) else series.array


def _cells(values: Any) -> list[Any]:
    """Return the elements of a short array or Index."""
    numpy = modules["numpy"]
    if isinstance(values.dtype, numpy.dtype):
        return numpy_values.cells(numpy.asarray(values))
    plain = getattr(values.dtype, "numpy_dtype", None)
    if plain is not None and plain.kind == "f":
        return numpy_values.cells(values.to_numpy(dtype=plain, na_value=MISSING))
    return list(values.tolist())


def _labelled(series: Any) -> Iterator[tuple[object, object]]:
    index, values = series.index, _storage(series)

    def read(part: slice) -> list[tuple[object, object]]:
        return list(zip(_cells(index[part]), _cells(values[part])))

    for batch in in_batches(len(index), values.nbytes, read):
        yield from batch


def _records(
    frame: Any, key_text: Callable[[object], str], on_index_dropped: Callable[[], None]
) -> Iterator[list[dict[str, object]]]:
    index = frame.index
    if not len(index):
        return
    names = _column_names(frame.columns, key_text)
    levels = _level_names(index, names, key_text)
    if not levels and not _counts_from_zero(index):
        on_index_dropped()
    keys = levels + names
    columns = [_storage(column) for _, column in frame.items()]

    def read(part: slice) -> list[dict[str, object]]:
        table = [_cells(index[part].get_level_values(level)) for level in range(len(levels))]
        table += [_cells(column[part]) for column in columns]
        if not table:
            return [{}] * len(index[part])
        return [dict(zip(keys, row)) for row in zip(*table)]

    yield from in_batches(len(index), sum(column.nbytes for column in columns), read)


def _counts_from_zero(index: Any) -> bool:
    """Whether an index of integers is 0 to n-1, which the order of the records gives anyway."""
    return bool(index.is_monotonic_increasing and index.is_unique and index[0] == 0 and index[-1] == len(index) - 1)


def _column_names(columns: Any, key_text: Callable[[object], str]) -> list[str]:
    if columns.nlevels == 1:
        names = [key_text(label) for label in _cells(columns)]
    else:
        # `reset_index` pads the labels of the columns that it adds with empty strings.
        names = [".".join(filter(None, map(key_text, labels))) for labels in columns]
    seen = set()
    for name in names:
        if name in seen:
            raise ConversionError(ValueError, f'is a DataFrame with two columns that both become "{name}"')
        seen.add(name)
    return names


def _level_names(index: Any, columns: list[str], key_text: Callable[[object], str]) -> list[str]:
    """Name the fields that carry the index. Unnamed integers get none: most often they are only row numbers."""
    if index.nlevels == 1 and index.names[0] is None and index.dtype.kind in "iu":
        return []
    names: list[str] = []
    for level, label in enumerate(index.names):
        unnamed = "index" if index.nlevels == 1 else f"level_{level}"
        name = unnamed if label is None else key_text(label)
        while name in columns or name in names:
            name = f"index.{name}"
        names.append(name)
    return names
