"""Uses pandas, has a change of mode brokered, and is kept from a file that the container's user owns."""

import os

import pandas as pd

pd.DataFrame({"crates": [3, 8]}).to_csv("cargo.csv")
os.chmod("cargo.csv", 0o600)
try:
    with open(os.sep.join(["", "work", "coilpen"]), "rb"):
        outside = "read"
except PermissionError:
    outside = "refused"
result = [pd.read_csv("cargo.csv")["crates"].sum(), os.stat("cargo.csv").st_mode & 0o777, outside]
