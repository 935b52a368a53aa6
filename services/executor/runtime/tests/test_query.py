"""`gx.query` on real SQLite files, and on answers as the gateway writes them for PostgreSQL."""

import sqlite3
from contextlib import closing
from datetime import datetime, time, timedelta, timezone
from decimal import Decimal

import numpy
import pandas
import pytest

import genesis
from genesis_sdk import InvalidRequestError, LimitError
from genesis_sdk.query import Query, QueryError, TruncationWarning


class Gateway:
    """Gives one answer, with the question's statement in it if that is a plan."""

    def __init__(self, **answer):
        self.answer = answer

    def post(self, path, question):
        if "plan" in self.answer:
            return {"plan": {**self.answer["plan"], "sql": question["sql"], "params": question["params"]}}
        return self.answer


def answering(type_name, *cells):
    columns = [{"name": "a", "type": type_name}]
    return Query(Gateway(columns=columns, rows=[[cell] for cell in cells], truncated=False, rows_affected=None))


@pytest.fixture
def shop(tmp_path, monkeypatch):
    monkeypatch.setattr(genesis, "BOT_SCRATCH_PATH", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    with closing(sqlite3.connect("shop.db")) as database:
        database.executescript("create table t (n); insert into t values (1), (2), (3)")
    plan = {"path": "BOT_SCRATCH_PATH/shop.db", "allow_writes": False, "timeout_seconds": 60}
    return lambda **changes: Query(Gateway(plan={**plan, "max_rows": 100, "max_bytes": 1 << 20, **changes}))


@pytest.mark.parametrize(
    ("type_name", "text", "value"),
    [
        ("time", "24:00:00", "24:00:00"),
        ("timetz", "01:02:03.04-00:25:21", time(1, 2, 3, 40000, timezone(-timedelta(minutes=25, seconds=21)))),
        ("timestamp", "0044-03-15 12:00:00 BC", "0044-03-15 12:00:00 BC"),
        ("timestamp", "10000-01-01 00:00:00", "10000-01-01 00:00:00"),
        ("timestamptz", "2024-06-01 12:00:00.5+02", datetime(2024, 6, 1, 10, 0, 0, 500000, timezone.utc)),
        ("interval", "00:00:00", timedelta()),
        ("interval", "-1 years -2 mons +3 days -00:00:00.5", timedelta(days=-422, milliseconds=-500)),
        ("interval", "178000000 years", "178000000 years"),
        ("interval", "infinity", "infinity"),
        ("bytea[]", r'{"\\x00ff",NULL}', [b"\0\xff", None]),
        ("jsonb[]", r'{"{\"a\": \"}\"}",1}', [{"a": "}"}, 1]),
        ("numeric", "-Infinity", Decimal("-Infinity")),
    ],
)
def test_a_cell_becomes_its_python_value_or_stays_text(type_name, text, value):
    assert answering(type_name, text).rows("db", "") == [{"a": value}]


@pytest.mark.parametrize(
    ("type_name", "cells", "dtype", "first"),
    [
        ("int8", ["9007199254740993"], "int64", 2**53 + 1),
        ("int8", ["9007199254740993", None], "Int64", 2**53 + 1),
        ("bool", ["f", None], "boolean", False),
        ("float8", ["Infinity", "NaN", None], "float64", float("inf")),
        ("numeric", ["0.10", None], "object", Decimal("0.10")),
        ("date", ["9999-12-31", None], "datetime64[us]", datetime(9999, 12, 31)),
        ("timestamp", ["infinity", "2024-01-01 00:00:00"], "object", "infinity"),
        (
            "timestamptz",
            ["2024-01-01 01:00:00+01", "2024-07-01 02:00:00+02", None],
            "datetime64[us, UTC]",
            datetime(2024, 1, 1, tzinfo=timezone.utc),
        ),
        ("interval", ["1 day", None], "timedelta64[us]", timedelta(days=1)),
        ("int4[]", ["{1,2}", "{3,4}"], "object", [1, 2]),
        ("dynamic", [2**53 + 1, None], "Int64", 2**53 + 1),
        ("dynamic", [1, 0.5], "float64", 1.0),
        ("dynamic", [2**53 + 1, 0.5], "object", 2**53 + 1),
    ],
)
def test_a_column_has_the_dtype_that_keeps_its_values(type_name, cells, dtype, first):
    column = answering(type_name, *cells).df("db", "")["a"]
    assert (str(column.dtype), column[0], len(column)) == (dtype, first, len(cells))


def test_an_empty_frame_has_its_columns_and_dtypes(shop):
    assert answering("timestamptz").df("db", "").dtypes.astype(str).to_dict() == {"a": "datetime64[us, UTC]"}
    assert list(shop().df("db", "select n, n from t where 0")) == ["n", "n_2"]


def test_values_from_a_frame_can_be_parameters(shop):
    params = [numpy.int64(7), numpy.bool_(True), numpy.float32(0.5), pandas.NA, numpy.datetime64("2024-01-02", "ns")]
    [row] = shop().rows("db", "select ?, ?, ?, ?, ?", params)
    assert list(row.values()) == [7, 1, 0.5, None, "2024-01-02 00:00:00"]


@pytest.mark.parametrize("params", ["abc", {"a": 1}, [object()]])
def test_parameters_of_another_form_are_refused(shop, params):
    with pytest.raises(InvalidRequestError):
        shop().rows("db", "select ?", params)


def test_a_cut_is_flagged_and_warned_of_at_the_callers_line(shop):
    assert not shop(max_rows=3).rows("db", "select n from t").truncated
    endless = "with recursive s(i) as (select 1 union all select i + 1 from s) select i from s"
    with pytest.warns(TruncationWarning) as warned:
        rows = shop(max_rows=2).rows("db", endless)
    assert (rows, rows.truncated, warned[0].filename) == ([{"i": 1}, {"i": 2}], True, __file__)


@pytest.mark.parametrize(
    "sql",
    [
        "delete from t",
        "with x as (select 1) delete from t",
        "select 1; delete from t",
        "pragma user_version = 1",
        "attach 'other.db' as other",
        "vacuum into 'other.db'",
    ],
)
def test_a_read_only_file_stays_as_it_is_and_no_other_is_made(shop, tmp_path, sql):
    before = (tmp_path / "shop.db").read_bytes()
    with pytest.raises(QueryError):
        shop().rows("db", sql)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"shop.db": before}


def test_a_write_is_kept_only_if_its_call_succeeds(shop):
    writer = shop(allow_writes=True)
    assert writer.rows("db", "with x as (select 1) delete from t where n > 1").rows_affected == 2
    with pytest.raises(LimitError):
        writer.rows("db", "delete from t returning zeroblob(1000000)")
    assert shop().rows("db", "select n from t") == [{"n": 1}]


def test_a_file_that_is_no_database_is_named(shop, tmp_path):
    (tmp_path / "shop.db").write_text("region,revenue\n" * 20)
    with pytest.raises(QueryError, match=r"BOT_SCRATCH_PATH/shop\.db: file is not a database"):
        shop().rows("db", "select n from t")
