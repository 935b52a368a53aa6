import pandas as pd

parts = [part[part["depth"] % 1000 == 999] for part in pd.read_csv("soundings.csv", chunksize=700)]
result = pd.concat(parts, ignore_index=True)
del parts
