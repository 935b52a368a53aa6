"""The tools that a tenant has registered, and the built-in `file`."""

from __future__ import annotations

import builtins
import os
import sys
from collections.abc import Mapping
from typing import Any

from ._transport import Transport


class Tools:
    """The gateway makes each call, so a tool's address and credentials never reach the code."""

    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def list(self) -> builtins.list[dict[str, Any]]:
        """Return each tool's `name` and `description`."""
        return [*self._transport.get("tools")["tools"]]

    def schema(self, name: str) -> dict[str, Any]:
        """Return the JSON Schema of a tool's arguments."""
        return dict(self._transport.get("tools/schema", name=name))

    def call(self, name: str, args: Mapping[str, Any] | None = None, **more: Any) -> Any:
        """Return the tool's answer: its JSON, or else its text. Arguments go in a dict, in keywords, or in both."""
        if args is None and isinstance(more.get("arguments"), Mapping):
            args = more.pop("arguments")
        arguments = {**(args or {}), **more}
        # Only a sandbox has this module, and only it knows what an absolute path there stands for.
        workspace = sys.modules.get("genesis")
        if (
            name == "file"
            and hasattr(workspace, "sanitize_path")
            and isinstance(arguments.get("file_path"), (str, os.PathLike))
        ):
            arguments["file_path"] = workspace.sanitize_path(arguments["file_path"])  # type: ignore[union-attr]
        return self._transport.post("tools/call", {"name": name, "arguments": arguments})
