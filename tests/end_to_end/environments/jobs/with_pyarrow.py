import pyarrow as pa
import pyarrow.parquet as pq

pq.write_table(pa.table({"key": ["a", "a"], "value": [2, 4]}), "values.parquet")
result = pq.read_table("values.parquet").group_by("key").aggregate([("value", "sum")])["value_sum"][0].as_py()
