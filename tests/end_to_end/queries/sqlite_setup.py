# ruff: noqa: F821
import os
import sqlite3

os.mkdir("data")
sqlite3.connect("data/my shop?.db").close()
gx.query.rows("shop.rw", "create table items (id integer, value)")
for number, value in enumerate([2**63 - 1, float("-inf"), b"\0\xff", "żółw", None]):
    assert gx.query.rows("shop.rw", "insert into items values (?, ?)", [number, value]).rows_affected == 1
gx.query.rows("shop.rw", "create table paths as select ? as path", [os.getcwd()])
