import pandas as pd

plots = pd.DataFrame({"plot": ["east", "north", "west"], "kilos": [90, 160, 50], "area": [30, 40, 25]})
plots["density"] = (plots["kilos"] / plots["area"]).round(1)
harvest = {
    "kilos": plots["kilos"].sum(),
    "density": plots["density"].mean(),
    "best": plots.loc[plots["density"].idxmax(), "plot"],
}
print(plots)
