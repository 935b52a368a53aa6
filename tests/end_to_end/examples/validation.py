# ruff: noqa: F821 - the request supplies `loans`.
import pandas as pd

table = pd.DataFrame(loans)
result = {
    "blanks": table.isna().sum().to_dict(),
    "repeats": table.duplicated().sum(),
    "kind_of_days": table.dtypes.astype(str).to_dict()["days"],
    "negative": (table["days"] < 0).any(),
}
try:
    pd.to_datetime(table["due"])
except ValueError:
    result["bad_dates"] = True
