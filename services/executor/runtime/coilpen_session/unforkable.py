"""The libraries that a fork breaks once they have been used, as their pools of threads stay behind."""

from __future__ import annotations

import sys

# Each with the module whose presence shows that it may have such a pool.
MODULES = {
    "datafusion": "datafusion",
    "deltalake": "deltalake",
    "jax": "jax",
    "lightgbm": "lightgbm",
    # Many libraries import it, and only its parallel loops are at risk.
    "numba": "numba.np.ufunc.omppool",
    "polars": "polars",
}


def loaded() -> list[str]:
    """Return those that this process has imported."""
    return [name for name, sign in MODULES.items() if sys.modules.get(sign) is not None]
