# ruff: noqa: F821
import warnings

DB = "warehouse.prod"

# The role owns these tables, so only the connection stands in the way.
for sql, sqlstate in {
    "delete from sales": "25006",
    "delete from sales returning region": "25006",
    "with gone as (delete from sales returning *) select * from gone": "25006",
    "explain analyze delete from sales": "25006",
    "select * into copied from sales": "25006",
    "select nextval('tickets')": "25006",
    "select 1; delete from sales": "42601",
    "commit; delete from sales": "42601",
    "commit": "25006",
    "set transaction read write": "25006",
    "do $$ begin commit; delete from sales; end $$": "25006",
    "select set_config('transaction_read_only', 'off', false), wipe()": "25001",
    "select * from missing": "42P01",
    "select pg_terminate_backend(pg_backend_pid())": "57P01",
}.items():
    error = failure(DB, sql)
    assert error.sqlstate == sqlstate, (sql, error)
assert failure(DB, "select set_config('transaction_read_only', null, false), wipe()").sqlstate in ("25006", "0A000")
one(DB, "select set_config('default_transaction_read_only', 'off', false)")
assert failure(DB, "select wipe()").sqlstate == "25006"
assert one(DB, "select count(*) from sales") == 3

assert gx.query.rows("writer", "update sales set region = region").rows_affected == 3
assert failure("writer", "delete from sales returning repeat('x', 9000000)").reason == "QUERY_RESULT_TOO_LARGE"
assert one(DB, "select count(*) from sales") == 3

with warnings.catch_warnings(record=True) as warned:
    warnings.simplefilter("always")
    assert not gx.query.rows(DB, "select * from sales", max_rows=3).truncated
    assert not warned
    # The fourth row would fail, if it were ever made.
    rows = gx.query.rows(DB, "select 6 / (4 - n) as q from generate_series(1, 9) n", max_rows=2)
    assert (rows, rows.truncated, len(warned)) == ([{"q": 2}, {"q": 3}], True, 1)
    assert len(gx.query.rows("writer", "select generate_series(1, 99)", max_rows=99)) == 5
    assert "the connection allows no more" in str(warned[1].message)

assert failure(DB, "select repeat('x', 60000000)").reason == "QUERY_RESULT_TOO_LARGE"
assert "too deep" in failure(DB, "select null::level300[]").message
assert one(DB, "select '{1}'::level5[]") == ["1"]
assert "expected 1 parameters" in failure(DB, "select $1::int").message
late = failure(DB, "select pg_sleep(500)", timeout=0.2)
assert (late.reason, late.sqlstate) == ("QUERY_TIMEOUT", "57014")
