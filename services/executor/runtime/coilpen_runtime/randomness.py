"""Keeps the forks of a zygote from all drawing the same random numbers."""

from __future__ import annotations

import os
import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

# Generators that a library made at import and left to seed themselves, as Faker does. One with a fixed seed is meant
# to repeat, and is not here.
_unseeded: dict[int, random.Random] = {}

# These draw at import, and either reseed after a fork or are reseeded here.
_HARMLESS = ("multiprocessing", "numpy")


class Draws:
    """Whether something drew random bytes and may have kept them, as for an id or a key."""

    seen = False


@contextmanager
def watched() -> Iterator[Draws]:
    """Note the generators that are made, and any other use of randomness, while a library is imported."""
    draws = Draws()
    state, seed, urandom = random.getstate(), random.Random.seed, os.urandom

    def noting_seed(self: random.Random, a: Any = None, version: int = 2) -> None:
        _unseeded.pop(id(self), None)
        if a is None:
            _unseeded[id(self)] = self
        seed(self, a, version)

    def noting_urandom(size: int) -> bytes:
        draws.seen = draws.seen or not _is_for_a_harmless_import()
        return urandom(size)

    # Any, because type checkers rightly frown on replacing a function.
    targets: list[tuple[Any, str, Any, Any]] = [
        (random.Random, "seed", noting_seed, seed),
        (os, "urandom", noting_urandom, urandom),
        (random, "_urandom", noting_urandom, urandom),
    ]
    for owner, name, stand_in, _ in targets:
        setattr(owner, name, stand_in)
    try:
        yield draws
    finally:
        for owner, name, _, original in targets:
            setattr(owner, name, original)
        draws.seen = draws.seen or random.getstate() != state


def _is_for_a_harmless_import() -> bool:
    """Whether the innermost module that is being imported is one of those."""
    frame: Any = sys._getframe()
    while frame is not None and frame.f_code.co_name != "<module>":
        frame = frame.f_back
    return frame is not None and str(frame.f_globals.get("__name__")).partition(".")[0] in _HARMLESS


def reseed() -> None:
    """Call it in each fork. The `random` module's own generator sees to itself."""
    numpy_random = sys.modules.get("numpy.random")
    if numpy_random is not None:
        numpy_random.seed()
    for generator in _unseeded.values():
        generator.seed()
