"""Puts a spill together again through the `file` tool, and returns its length and the end of its result."""

import json

from genesis_sdk import Genesis

tools = Genesis.from_environment().tools
text, place = "", {"next_start_byte": 0}
while place:
    piece = tools.call(
        "file",
        action="read",
        repo_id="apps",
        file_path=globals()["spill"],
        start_byte=place["next_start_byte"],
        max_bytes=50_000,
    )
    text, place = text + piece["content"], piece.get("continuation")
result = [len(text.encode()), json.loads(text)["result"][-1]]
