# ruff: noqa: F821 - the request supplies `parcels`.
import pandas as pd

frame = pd.DataFrame(parcels)
frame["band"] = pd.cut(frame["grams"], [0, 100, 2000, float("inf")], labels=["letter", "packet", "freight"])
by_band = frame.groupby("band", observed=False).agg({"id": "count", "grams": "sum"}).to_dict()
