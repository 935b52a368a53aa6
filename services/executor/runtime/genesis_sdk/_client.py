"""The client."""

from __future__ import annotations

import os
from typing import Any

from ._transport import Transport
from .artifacts import Artifacts
from .errors import ConfigurationError
from .progress import Progress
from .query import Query
from .tools import Tools

# A little longer than any execution, so that the API's own account of a slow call arrives first.
_TIMEOUT_SECONDS = 620.0


class Genesis:
    """Reaches a tenant's connections, tools and artifacts.

    Outside a sandbox, `bot_id` and `thread_id` select the artifacts and the workspace. Inside one, those of the
    execution apply whatever is given.
    """

    def __init__(
        self,
        base_url: str | None = None,
        token: str | None = None,
        *,
        bot_id: str | None = None,
        thread_id: str | None = None,
        user_id: str | None = None,
        timeout: float = _TIMEOUT_SECONDS,
    ) -> None:
        """Whatever is left out comes from the `GENESIS_*` environment variables."""
        base_url = base_url or os.environ.get("GENESIS_API_BASE_URL")
        if not base_url:
            raise ConfigurationError("set GENESIS_API_BASE_URL to the gateway's address, as http://HOST:PORT")
        token = token or os.environ.get("GENESIS_RUNTIME_TOKEN") or os.environ.get("GENESIS_API_TOKEN")
        if not token:
            raise ConfigurationError("set GENESIS_API_TOKEN to a token with the run scope")
        given = {"bot_id": bot_id, "thread_id": thread_id, "user_id": user_id}
        labels = {
            name: os.environ.get(f"GENESIS_{name.upper()}", "") if value is None else value
            for name, value in given.items()
        }
        self._transport = Transport(base_url, token, labels, timeout)
        self.query = Query(self._transport)
        self.tools = Tools(self._transport)
        self.artifacts = Artifacts(self._transport)
        self.progress = Progress(self._transport)

    @classmethod
    def from_environment(cls, **overrides: Any) -> Genesis:
        """Return a client set up by `GENESIS_API_BASE_URL`, and `GENESIS_RUNTIME_TOKEN` or `GENESIS_API_TOKEN`."""
        return cls(**overrides)

    def capabilities(self) -> dict[str, Any]:
        """Return who is calling, the calls, tools and connections that there are, and the limits."""
        return dict(self._transport.get("capabilities"))

    def __repr__(self) -> str:
        return f"Genesis({self._transport.base_url!r})"
