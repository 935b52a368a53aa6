# ruff: noqa: F821
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from uuid import UUID

DB = "warehouse.prod"
INDIA = timezone(timedelta(hours=5, minutes=30))
KEY = UUID("0f8fad5b-d9cb-469f-a165-70867728950e")

for sql, expected in {
    "-9223372036854775807::int8": -(2**63) + 1,
    "7::int2": 7,
    "12345678901234567890.100": Decimal("12345678901234567890.100"),
    "'NaN'::numeric": Decimal("NaN"),
    "0.1::float8 + 0.2": 0.1 + 0.2,
    "array['NaN', '-Infinity', 0.5]::float4[]": [float("nan"), float("-inf"), 0.5],
    "false": False,
    "''": "",
    "null::int": None,
    r"'\x00ff'::bytea": b"\0\xff",
    "date '0099-02-01'": date(99, 2, 1),
    "date 'infinity'": "infinity",
    "date '0044-03-15 BC'": "0044-03-15 BC",
    "time '01:02:03.5'": time(1, 2, 3, 500000),
    "timetz '01:02+05:30'": time(1, 2, tzinfo=INDIA),
    "timestamp '2024-02-29 12:00:00.000001'": datetime(2024, 2, 29, 12, 0, 0, 1),
    "timestamptz '2024-01-01 00:00Z'": datetime(2024, 1, 1, 5, 30, tzinfo=INDIA),
    "interval '-1 day 100:00:00.25'": timedelta(days=-1, hours=100, milliseconds=250),
    "interval '1 year 2 months -1 second'": timedelta(days=425, seconds=-1),
    f"uuid '{KEY}'": KEY,
    """jsonb '{"a": [1, null]}'""": {"a": [1, None]},
    "array[[1, null], [3, 4]]": [[1, None], [3, 4]],
    "'[0:1]={5,6}'::int[]": [5, 6],
    "'{}'::date[]": [],
    "inet '192.0.2.0/24'": "192.0.2.0/24",
    "int4range(1, 5)": "[1,5)",
    "row(1, 'a b')": '(1,"a b")',
    "array['calm'::mood]": ["calm"],
    "'1 2'::int2vector": "1 2",
}.items():
    value = one(DB, f"select {sql}")
    assert repr(value) == repr(expected), (sql, value)

for sent in [
    *(None, True, 1, -(2**31), 2**31, 2**70, 0.1, float("inf"), Decimal("1.10"), "'; drop table sales; --", b"\0"),
    *(date(2024, 1, 2), time(1, 2), datetime(2024, 1, 2, 3), datetime(2024, 1, 2, tzinfo=timezone.utc), KEY),
    timedelta(microseconds=-1),
]:
    assert one(DB, "select $1", sent) == sent, sent
awkward = ["", "NULL", None, 'a "b", {c}', "\\", "two\nlines", "żółw"]
assert one(DB, "select $1::text[]", awkward) == awkward
assert one(DB, "select $1::jsonb -> 'a'", {"a": [1]}) == [1]
assert one(DB, "select count(*) from sales where region = any($1) and day > $2", ["north"], "2024-01-01") == 1
assert one(DB, "select length($1)", "x" * 5_000_000) == 5_000_000

assert gx.query.rows(DB, "select 1 as id, 2 as id, 3 as id_2; -- done") == [{"id": 1, "id_3": 2, "id_2": 3}]
assert one(DB, "show transaction_read_only") == "on"
assert one(DB, "explain (format json) select 1")[0]["Plan"]["Node Type"] == "Result"
