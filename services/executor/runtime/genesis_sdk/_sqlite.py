"""Queries a SQLite file of the workspace, as the gateway's plan says. This runs inside a sandbox only.

Read-only here stops mistakes. It is no boundary, since the code could open its own workspace's file by itself.
"""

from __future__ import annotations

import json
import math
import os
import sqlite3
from contextlib import closing
from pathlib import Path
from time import monotonic
from typing import Any

import genesis

from . import _cells, _parameters
from .errors import GenesisError, LimitError
from .query import QueryError

_STEPS_BETWEEN_CHECKS = 10_000
_LONGEST_LOCK_WAIT = 5.0
_STORED_AS_THEY_ARE = ("bool", "int4", "int8", "float8", "bytea")


def carry_out(plan: dict[str, Any]) -> dict[str, Any]:
    """Return the answer, in the form that the API sends."""
    place = plan["path"]
    root, _, rest = place.partition("/")
    path = Path(getattr(genesis, root), rest)
    if not os.path.isfile(path):
        message = f"the connection's file, {place}, is not in the workspace of this bot and thread"
        raise QueryError(message, "CONNECTION_FAILED")
    params = [_bound(parameter) for parameter in plan["params"]]
    # Neither mode creates the file.
    address = f"{path.as_uri()}?mode={'rw' if plan['allow_writes'] else 'ro'}"
    timeout = plan["timeout_seconds"]
    deadline = monotonic() + timeout
    try:
        with closing(sqlite3.connect(address, timeout=min(timeout, _LONGEST_LOCK_WAIT), uri=True)) as database:
            database.isolation_level = None
            # Sorting would otherwise look for a temporary folder outside the workspace.
            database.execute("PRAGMA temp_store = MEMORY")
            database.execute(f"PRAGMA query_only = {int(not plan['allow_writes'])}")
            database.set_authorizer(_authorize)
            database.set_progress_handler(lambda: monotonic() > deadline, _STEPS_BETWEEN_CHECKS)
            database.execute("BEGIN")
            with closing(database.execute(plan["sql"], params)) as cursor:
                answer = _fetch(cursor, plan["max_rows"], plan["max_bytes"])
            if answer["rows_affected"] is not None:
                # Unlike `rowcount`, this counts a statement that starts with WITH.
                answer["rows_affected"] = database.execute("SELECT changes()").fetchone()[0]
            database.commit()
            return answer
    except (sqlite3.Error, sqlite3.Warning) as error:
        if str(error) == "interrupted":
            raise QueryError(f"the query was cancelled at its timeout of {timeout:g} s", "QUERY_TIMEOUT") from None
        is_denial = str(error) in ("not authorized", "authorization denied")
        problem = "a query cannot open another file, as ATTACH and VACUUM do" if is_denial else error
        raise QueryError(f"{place}: {problem}", "QUERY_FAILED") from None


def export(plan: dict[str, Any]) -> dict[str, object]:
    """Return the result of an execution that the gateway made for a caller outside."""
    try:
        answer = _to_json(carry_out(plan))
    except GenesisError as error:
        return {"error": {"reason": error.reason, "message": error.message}}
    # Paths in a result are rewritten to their shorthands, and the data must come through as it is.
    return {"answer": answer.replace("/", "\\u002f")}


def _authorize(action: int, *_: object) -> int:
    return sqlite3.SQLITE_DENY if action == sqlite3.SQLITE_ATTACH else sqlite3.SQLITE_OK


def _bound(parameter: dict[str, Any]) -> object:
    type_name, text = parameter["type"], parameter["text"]
    if type_name == _parameters.ARRAY:
        raise QueryError("SQLite has no arrays; pass JSON text and read it with json_each(?)", "QUERY_FAILED")
    return _cells.reader(type_name)(text) if text is not None and type_name in _STORED_AS_THEY_ARE else text


def _fetch(cursor: sqlite3.Cursor, max_rows: int, max_bytes: int) -> dict[str, Any]:
    columns = [{"name": column[0], "type": _cells.DYNAMIC} for column in cursor.description or ()]
    rows: list[list[object]] = []
    truncated, size = False, 0
    for row in cursor:
        if len(rows) == max_rows:
            truncated = True
            break
        rows.append([_cell(value) for value in row])
        size += len(_to_json(rows[-1]).encode()) + 1
        if size > max_bytes:
            message = f"the result is over the limit of {max_bytes >> 20} MiB; ask for fewer rows or columns"
            raise LimitError(message, "QUERY_RESULT_TOO_LARGE")
    return {"columns": columns, "rows": rows, "truncated": truncated, "rows_affected": None if columns else 0}


def _cell(value: object) -> object:
    if isinstance(value, bytes):
        return {"bytes": value.hex()}
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": repr(value)}
    return value


_to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
