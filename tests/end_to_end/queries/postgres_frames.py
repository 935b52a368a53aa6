# ruff: noqa: F821
from decimal import Decimal

frame = gx.query.df("warehouse.prod", "select * from sales order by day")
assert [str(dtype) for dtype in frame.dtypes[1:]] == ["object", "Int64", "datetime64[us]"], frame.dtypes
assert (frame.units[0], frame.revenue.sum()) == (2**53 + 1, Decimal("6.60"))
assert list(gx.query.df("warehouse.prod", "select * from sales where false")) == list(frame)
assert one("warehouse.prod", "select count(*) from sales where units = any($1)", frame.units) == 2

gx.progress.message("Summing")
totals = gx.query.rows(
    connection_id="warehouse.prod",
    sql="select region, sum(revenue) as total from sales group by 1 order by 1",
    max_rows=50,
)
gx.artifacts.write_json("out/totals.json", totals)
stored = gx.artifacts.read_json("out/totals.json")
assert stored == [{"region": "north", "total": "3.30"}, {"region": "south", "total": "3.30"}], stored
