# ruff: noqa: F821 - the request supplies `heights`.
import numpy as np
from scipy import stats

sample = np.array(heights)
result = {
    "quartiles": np.percentile(sample, [25, 50, 75]),
    "skewed": stats.normaltest(sample**8).pvalue < 0.05,
    "slope": round(stats.linregress(sample, 3 * sample).slope, 6),
}
