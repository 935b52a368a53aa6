"""Every call on artifacts. It runs inside a sandbox and outside one."""

import datetime
import decimal
import random
from concurrent.futures import ThreadPoolExecutor

from genesis_sdk import Genesis, InvalidRequestError, LimitError, NotFoundError

artifacts = Genesis.from_environment().artifacts


def raises(kind, call, *arguments):
    try:
        call(*arguments)
    except kind as error:
        return error.reason
    raise AssertionError(f"{call.__name__} did not fail")


rows = [{"day": datetime.date(2025, 3, 1), "total": decimal.Decimal("10.50")}, {"day": None, "note": 'a,"b"'}]
written = artifacts.write_json("out/sales.json", rows)
assert (written["path"], written["content_type"]) == ("out/sales.json", "application/json")
assert artifacts.read_json("./out/sales.json")[0] == {"day": "2025-03-01", "total": "10.50"}
artifacts.write_csv("out/sales.csv", rows)
assert artifacts.read_text("out/sales.csv") == 'day,total,note\r\n2025-03-01,10.50,\r\n,,"a,""b"""\r\n'
artifacts.write_text("é & 100% +?#.txt", "")
assert artifacts.read_text("é & 100% +?#.txt") == ""

large = random.Random(1).randbytes(7_000_000)
assert artifacts.write_bytes("large.bin", large)["size_bytes"] == len(large)
assert artifacts.read_bytes("large.bin") == large

with ThreadPoolExecutor(20) as pool:
    list(pool.map(lambda number: artifacts.write_text(f"many/{number:03}", "x"), range(205)))
assert [it["path"] for it in artifacts.list("many/")] == [f"many/{number:03}" for number in range(205)]

assert [artifacts.exists("out/sales.csv"), artifacts.delete("out/sales.csv")] == [True, True]
assert [artifacts.exists("out/sales.csv"), artifacts.delete("out/sales.csv")] == [False, False]
assert raises(NotFoundError, artifacts.read_text, "out/sales.csv") == "ARTIFACT_NOT_FOUND"
assert raises(InvalidRequestError, artifacts.write_bytes, "../up", large) == "INVALID_ARTIFACT_PATH"
assert raises(LimitError, artifacts.write_bytes, "huge", bytes((64 << 20) + 1)) == "REQUEST_TOO_LARGE"
result = [it["path"] for it in artifacts.list("out")]
