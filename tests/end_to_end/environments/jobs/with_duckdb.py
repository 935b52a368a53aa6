import duckdb

with duckdb.connect("values.duckdb") as database:
    database.execute("CREATE TABLE numbers AS SELECT range % 4 AS n FROM range(100000)")
    (result,) = database.execute("SELECT sum(DISTINCT n) FROM numbers").fetchone()
