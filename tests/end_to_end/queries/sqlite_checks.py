# ruff: noqa: F821
values = [row["value"] for row in gx.query.rows("shop", "select value from items order by id")]
assert values == [2**63 - 1, float("-inf"), b"\0\xff", "żółw", None], values
assert one("shop", "select path from paths").startswith("/")
assert one("shop", "select hex(zeroblob(?))", 2_000_000) == "0" * 4_000_000

assert "readonly" in failure("shop", "delete from items").message
assert "another file" in failure("shop.rw", "attach 'absent.db' as other").message
assert "BOT_SCRATCH_PATH/absent.db" in failure("absent", "create table t (a)").message
assert failure("shop", FOREVER, timeout=0.05).reason == "QUERY_TIMEOUT"
assert failure("shop", "select 1", max_rows=0).reason == "INVALID_QUERY"
assert failure("nowhere", "select 1").reason == "CONNECTION_NOT_FOUND"
