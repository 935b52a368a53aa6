"""Queries, tools, artifacts and progress, for code in a Coilpen sandbox or outside one.

Start with `gx = Genesis.from_environment()`.
"""

from ._client import Genesis
from .errors import (
    AuthenticationError,
    ConfigurationError,
    GenesisError,
    InvalidRequestError,
    LimitError,
    NotFoundError,
    PermissionDeniedError,
    ToolError,
    UnavailableError,
)
from .query import QueryError, Rows, TruncationWarning

__all__ = [
    "AuthenticationError",
    "ConfigurationError",
    "Genesis",
    "GenesisError",
    "InvalidRequestError",
    "LimitError",
    "NotFoundError",
    "PermissionDeniedError",
    "QueryError",
    "Rows",
    "ToolError",
    "TruncationWarning",
    "UnavailableError",
]
