"""What every reader works with."""

from __future__ import annotations

from typing import NamedTuple

MOST_BYTES = 8 << 20
"""Markdown is cut here, so a reader may stop once it has more."""


class Reading(NamedTuple):
    data: bytes
    notes: list[str]
    """What the uploader should know, each as a clause."""


class Unreadable(Exception):
    """Says, as a clause, why a document has no Markdown."""
