import polars as pl

pl.DataFrame({"key": ["a", "b", "a"], "value": [2, 9, 4]}).write_parquet("values.parquet")
totals = pl.scan_parquet("values.parquet").group_by("key").agg(pl.col("value").sum()).sort("key").collect()
result = totals["value"][0]
