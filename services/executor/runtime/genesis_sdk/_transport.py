"""One HTTP request for each call. None is ever sent twice, since it may have taken effect."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

from ._values import to_json
from .errors import ConfigurationError, GenesisError, LimitError, UnavailableError, from_answer

MOST_REQUEST_BYTES = 64 << 20
_PREFIX = "/sdk/v1"


class Transport:
    """Reaches the API. Paths are relative to `/sdk/v1/`. Threads may share it."""

    def __init__(self, base_url: str, token: str, labels: Mapping[str, str], timeout: float) -> None:
        address = urlsplit(base_url)
        if address.scheme not in ("http", "https") or not address.hostname:
            raise ConfigurationError(f"the API's address must begin with http:// or https://, unlike {base_url!r}")
        token = token.strip()
        if not (token and token.isascii() and token.isprintable()):
            raise ConfigurationError("the token must be one line of ASCII text")
        self.base_url = base_url.rstrip("/").removesuffix(_PREFIX)
        self._is_secure = address.scheme == "https"
        self._timeout = timeout
        self._headers = {f"Genesis-{name.replace('_', '-')}": quote(value, safe="") for name, value in labels.items()}
        self._headers["Authorization"] = f"Bearer {token}"

    def get(self, path: str, /, **parameters: object) -> Any:
        """Return the answer's JSON."""
        return json.loads(self.send("GET", path, parameters))

    def post(self, path: str, payload: object) -> Any:
        """Send JSON, and return the answer's."""
        return json.loads(self.send("POST", path, {}, to_json(payload), "application/json"))

    def send(
        self,
        method: str,
        path: str,
        parameters: Mapping[str, object],
        body: bytes | None = None,
        content_type: str = "application/octet-stream",
    ) -> bytes:
        """Return the answer's body, or raise the GenesisError that it describes."""
        # These take longer to import than a short run takes, so code that makes no call does without them.
        from http.client import HTTPException  # noqa: PLC0415
        from urllib import request  # noqa: PLC0415

        if body is not None and len(body) > MOST_REQUEST_BYTES:
            message = f"this is {len(body)} bytes, and the limit for one call is {MOST_REQUEST_BYTES >> 20} MiB"
            raise LimitError(message, "REQUEST_TOO_LARGE")
        query = urlencode({name: value for name, value in parameters.items() if value is not None})
        url = f"{self.base_url}{_PREFIX}/{path.lstrip('/')}{'?' if query else ''}{query}"
        headers = {**self._headers, "Content-Type": content_type}

        # It has no handler for redirects, which would take the token elsewhere.
        opener = request.OpenerDirector()
        opener.add_handler(request.ProxyHandler())
        opener.add_handler(request.HTTPSHandler() if self._is_secure else request.HTTPHandler())
        opener.add_handler(request.UnknownHandler())
        try:
            with opener.open(request.Request(url, body, headers, method=method), timeout=self._timeout) as answer:
                status, content = answer.status, bytes(answer.read())
        except (OSError, HTTPException) as error:
            cause = getattr(error, "reason", error)
            raise UnavailableError(f"no answer from {self.base_url}: {cause}", "NO_ANSWER") from None
        if status != 200:
            raise self._error(status, content)
        return content

    def _error(self, status: int, content: bytes) -> GenesisError:
        try:
            error = json.loads(content)["error"]
            return from_answer(status, error["reason"], error["message"])
        except (ValueError, LookupError, TypeError):
            text = content[:500].decode(errors="replace")
            return GenesisError(f"{self.base_url} answered {status}, and not as the API does: {text}", "", status)
