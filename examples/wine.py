"""Which measurements tell three Italian cultivars of wine apart?

Run it with `coilpen run examples/wine.py`. The data set comes with scikit-learn.
"""

from sklearn.datasets import load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

wines, cultivar = load_wine(return_X_y=True, as_frame=True)
by_cultivar = wines.groupby(cultivar.rename("cultivar"))

# The share of each measurement's variance that lies between the cultivars, and not within them.
separation = (by_cultivar.transform("mean").var() / wines.var()).nlargest(4)

summary = by_cultivar.mean()[separation.index].T.add_prefix("mean of ")
summary["separation"] = separation
print(summary.round(2).to_string())

model = make_pipeline(StandardScaler(), LogisticRegression())
accuracy = cross_val_score(model, wines, cultivar, cv=5).mean()

result = {"wines": len(wines), "best_separator": separation.idxmax(), "accuracy": round(accuracy, 3)}
