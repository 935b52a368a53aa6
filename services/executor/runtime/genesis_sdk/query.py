"""Queries over the tenant's saved database connections."""

from __future__ import annotations

from typing import Any


class Query:
    def __init__(self, transport: Any) -> None:
        self._transport = transport
