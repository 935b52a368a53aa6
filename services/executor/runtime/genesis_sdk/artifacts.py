"""Outputs that are saved by name, for later runs in the same thread and for callers."""

from __future__ import annotations

import builtins
import io
import json
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Union

from ._transport import Transport
from ._values import is_a, plain, table, to_json
from .errors import GenesisError, InvalidRequestError, NotFoundError

Path = Union[str, "os.PathLike[str]"]
Info = dict[str, Any]
"""`path`, `size_bytes`, `content_type`, `sha256`, `execution_id` and `update_time`."""

_RANGE_BYTES = 3 << 20
_READ_ATTEMPTS = 3


class Artifacts:
    """A path is relative, such as "outputs/regions.json". A write replaces what was there, whole or not at all."""

    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def write_bytes(
        self, path: Path, data: bytes | bytearray | memoryview | io.BytesIO, content_type: str | None = None
    ) -> Info:
        """Save bytes exactly as they are."""
        content = data.getvalue() if isinstance(data, io.BytesIO) else data
        if not isinstance(content, (bytes, bytearray, memoryview)):
            raise TypeError(f"write_bytes takes bytes, not {type(data).__name__}; see write_text and write_json")
        parameters = {"path": os.fspath(path), "content_type": content_type}
        return dict(json.loads(self._transport.send("PUT", "artifact/content", parameters, bytes(content))))

    def write_text(self, path: Path, text: str, encoding: str = "utf-8", content_type: str = "text/plain") -> Info:
        """Save text, with its line endings as they are."""
        if not isinstance(text, str):
            raise TypeError(f"write_text takes a str, not {type(text).__name__}; see write_bytes and write_json")
        return self.write_bytes(path, text.encode(encoding), content_type)

    def write_json(self, path: Path, data: object, indent: int | None = None, sort_keys: bool = False) -> Info:
        """Save strict JSON. A DataFrame becomes a list of records, a Decimal its text, and NaN null."""
        return self.write_bytes(path, to_json(data, indent=indent, sort_keys=sort_keys), "application/json")

    def write_csv(
        self,
        path: Path,
        rows: Any,
        columns: Sequence[str] | None = None,
        *,
        fieldnames: Sequence[str] | None = None,
        index: bool = False,
        delimiter: str = ",",
        encoding: str = "utf-8",
    ) -> Info:
        """Save a DataFrame, a list of dicts, a list of lists, or a dict of columns.

        `columns`, or `fieldnames`, picks and orders named columns, and is the heading for lists. A DataFrame's index
        is written if it has a name, or with `index`.
        """
        import csv  # noqa: PLC0415 - most runs write none

        if is_a(rows, "pandas", "Series"):
            rows = rows.to_frame()
        if index and is_a(rows, "pandas", "DataFrame"):
            rows = rows.reset_index()
        chosen = fieldnames if columns is None else columns
        text = io.StringIO()
        lines = _lines(rows, None if chosen is None else plain(chosen))
        csv.writer(text, delimiter=delimiter).writerows(map(_cell, line) for line in lines)
        return self.write_text(path, text.getvalue(), encoding, "text/csv")

    def read_bytes(self, path: Path) -> bytes:
        """Return the bytes of one version, even if another run replaces it meanwhile."""
        attempts_left = _READ_ATTEMPTS
        while True:
            try:
                return self._read(os.fspath(path))
            except GenesisError as error:
                attempts_left -= 1
                if error.reason != "ARTIFACT_CHANGED" or not attempts_left:
                    raise

    def read_text(self, path: Path, encoding: str = "utf-8", errors: str = "strict") -> str:
        """Return the text, with its line endings as they were written."""
        return self.read_bytes(path).decode(encoding, errors)

    def read_json(self, path: Path) -> Any:
        """Return the value."""
        return json.loads(self.read_bytes(path))

    def list(self, prefix: Path = "") -> builtins.list[Info]:
        """Describe the artifacts whose paths begin with `prefix`, in order of path."""
        found, token = [], ""
        while True:
            page = self._transport.get("artifacts", prefix=os.fspath(prefix), page_size=200, page_token=token)
            found.extend(page["artifacts"])
            token = page["next_page_token"]
            if not token:
                return found

    def exists(self, path: Path) -> bool:
        """Whether there is an artifact at this path."""
        try:
            self._transport.get("artifact", path=os.fspath(path))
        except NotFoundError:
            return False
        return True

    def delete(self, path: Path, missing_ok: bool = True) -> bool:
        """Delete an artifact, and return whether there was one."""
        try:
            self._transport.send("DELETE", "artifact", {"path": os.fspath(path)})
        except NotFoundError:
            if missing_ok:
                return False
            raise
        return True

    def _read(self, path: str) -> bytes:
        info = self._transport.get("artifact", path=path)
        same = {"path": path, "sha256": info["sha256"], "max_bytes": _RANGE_BYTES}
        starts = range(0, info["size_bytes"], _RANGE_BYTES)
        return b"".join(self._transport.send("GET", "artifact/content", {**same, "start_byte": at}) for at in starts)


def _lines(rows: Any, columns: list[str] | None) -> Iterable[Iterable[Any]]:
    """Return the heading, if there is one, and then the rows."""
    if isinstance(rows, (str, bytes)):
        raise TypeError("write_csv takes rows; for text that is CSV already, use write_text")
    if is_a(rows, "pandas", "DataFrame"):
        names, lines = table(rows)
    elif isinstance(rows, Mapping):
        named = plain(rows)
        names = list(named)
        if not all(isinstance(column, list) for column in named.values()):
            lines = [tuple(named.values())]
        elif len({len(column) for column in named.values()}) > 1:
            raise InvalidRequestError("the columns differ in length")
        else:
            lines = zip(*named.values())
    else:
        records = [plain(row) for row in rows]
        if not any(isinstance(record, dict) for record in records):
            return ([columns] if columns else []) + [row if isinstance(row, list) else [row] for row in records]
        if not all(isinstance(record, dict) for record in records):
            raise InvalidRequestError("either every row must be a dict, or none")
        names = columns or list({name: None for record in records for name in record})
        lines = (tuple(map(record.get, names)) for record in records)
    if columns is None:
        return [names, *lines]
    unknown = [name for name in columns if name not in names]
    if unknown:
        raise InvalidRequestError(f"there are no columns {unknown}, only {names}")
    places = [names.index(name) for name in columns]
    return [columns, *([line[place] for place in places] for line in lines)]


def _cell(value: object) -> object:
    converted = plain(value)
    return to_json(converted).decode() if isinstance(converted, (dict, list)) else converted
