"""What the SDK raises."""

from __future__ import annotations


class GenesisError(Exception):
    """Any failure of the SDK. `reason` is a stable word for it, and `status` the HTTP status if there was an answer."""

    def __init__(self, message: str, reason: str = "", status: int | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.reason = reason
        self.status = status


class ConfigurationError(GenesisError):
    """The API's address or the token is missing or malformed."""


class AuthenticationError(GenesisError):
    """The token is unknown, expired or revoked."""


class PermissionDeniedError(GenesisError):
    """A scope, a guard or a network rule forbids the call."""


class InvalidRequestError(GenesisError, ValueError):
    """An argument is wrong, and the same call would fail again."""


class NotFoundError(GenesisError, LookupError):
    """No artifact, tool, file or connection has that name."""


class LimitError(GenesisError):
    """Something is too large, or there are too many."""


class UnavailableError(GenesisError):
    """The API, or what lies behind it, gave no answer. The call may or may not have taken effect."""


class ToolError(GenesisError):
    """A tool's endpoint answered with an error."""


_BY_REASON: dict[str, type[GenesisError]] = {
    "TOOL_FAILED": ToolError,
    "DESTINATION_UNREACHABLE": UnavailableError,
    "RESPONSE_TOO_LARGE": LimitError,
    "FILE_TOO_LARGE": LimitError,
    "ARTIFACTS_FULL": LimitError,
    "REQUEST_TOO_LARGE": LimitError,
}
_BY_STATUS: dict[int, type[GenesisError]] = {
    400: InvalidRequestError,
    401: AuthenticationError,
    403: PermissionDeniedError,
    404: NotFoundError,
    413: LimitError,
    429: LimitError,
    502: UnavailableError,
    503: UnavailableError,
    504: UnavailableError,
}


def from_answer(status: int, reason: str, message: str) -> GenesisError:
    """Return the exception for an error that the API sent."""
    return (_BY_REASON.get(reason) or _BY_STATUS.get(status, GenesisError))(message, reason, status)
