# ruff: noqa: F821 - the request supplies `boxes`.
import pandas as pd

by_row = []
for box in boxes:
    by_row.append(box["dozens"] * 12)
result = [by_row, (pd.DataFrame(boxes)["dozens"] * 12).tolist()]
