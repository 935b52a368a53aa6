"""The Python that runs inside a Coilpen session: IPython's shell, spoken to over two sockets.

Importing this imports no IPython. `prepare` does.
"""

from __future__ import annotations

import sys
from typing import NoReturn


def prepare() -> None:
    """Build and warm the shell. Call it once, in a zygote, after the environment's libraries are loaded."""
    # IPython 8 imports jedi if it can, for completions that nobody will ask for.
    hidden = "jedi" not in sys.modules
    if hidden:
        sys.modules["jedi"] = None  # type: ignore[assignment]
    try:
        from . import preparation  # noqa: PLC0415

        preparation.prepare()
    finally:
        if hidden:
            del sys.modules["jedi"]


def serve(descriptor: int) -> NoReturn:
    """Be a session, in a confined fork of that zygote, until the executor closes the channel `descriptor`."""
    from . import orders  # noqa: PLC0415

    orders.serve(descriptor)
