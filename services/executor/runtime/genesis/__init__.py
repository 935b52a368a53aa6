"""The workspace roots of a run, and the shorthands that stand for them in responses."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

__all__ = [
    "BOT_GIT_PATH",
    "BOT_REPOS_PATH",
    "BOT_SCRATCH_PATH",
    "GENESIS_MISSION_REPO_PATH",
    "REQUIRED_CHECK_CONTEXT",
    "sanitize_path",
    "scan_id",
]

# Empty in a zygote, which has no workspace.
BOT_GIT_PATH = ""
BOT_REPOS_PATH = ""
BOT_SCRATCH_PATH = ""
# Empty, too, in all but a pinned check.
GENESIS_MISSION_REPO_PATH = ""

REQUIRED_CHECK_CONTEXT: Mapping[str, Any] | None = None
"""What a check's phase captured, as read-only mappings and tuples. `json.dumps` takes it with `default=dict`."""

scan_id: str | None = None

_ROOTS = ("BOT_GIT_PATH", "BOT_REPOS_PATH", "BOT_SCRATCH_PATH", "GENESIS_MISSION_REPO_PATH")
_aliases: list[tuple[str, str]] = []


def sanitize_path(p: str | os.PathLike[str]) -> str:
    """Replace each workspace or interpreter path in `p` by its shorthand, as in "BOT_REPOS_PATH/default/a.csv".

    `p` is a path, or any text with paths in it, such as a traceback.
    """
    text = os.fsdecode(p)
    longest_first = sorted(_aliases, key=lambda alias: -len(alias[0]))
    pieces = []
    copied = 0
    slash = text.find("/")
    while slash >= 0:
        if _starts_path(text, slash):
            for path, shorthand in longest_first:
                if text.startswith(path, slash) and _ends_name(text, slash + len(path)):
                    pieces += [text[copied:slash], shorthand]
                    copied = slash + len(path)
                    break
        slash = text.find("/", max(slash + 1, copied))
    return "".join(pieces) + text[copied:]


def _bind(aliases: list[tuple[str, str]]) -> None:
    """Take a run's (path, shorthand) pairs. Where two paths share a root's shorthand, the first is the root."""
    _aliases[:] = [(path.rstrip("/"), shorthand) for path, shorthand in aliases if path.rstrip("/")]
    for path, shorthand in reversed(_aliases):
        if shorthand in _ROOTS:
            globals()[shorthand] = path


def _in_name(character: str) -> bool:
    return character.isalnum() or character in "_-.~+@"


def _starts_path(text: str, slash: int) -> bool:
    return slash == 0 or not _in_name(text[slash - 1])


def _ends_name(text: str, end: int) -> bool:
    # Full stops end a sentence, unless more of a name follows them.
    while text.startswith(".", end):
        end += 1
    return end == len(text) or not _in_name(text[end])
