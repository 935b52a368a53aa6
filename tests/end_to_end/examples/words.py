# ruff: noqa: F821 - the request supplies `passage`.
import re
from collections import Counter

counts = Counter(word for word in re.findall(r"\w+", passage.lower()) if len(word) > 3)
result = {"distinct": len(counts), "commonest": counts.most_common(2)}
