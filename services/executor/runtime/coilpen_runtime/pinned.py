"""What sets a pinned check apart from an ordinary run. `outcome/check.rs` decides whether its exit code counts."""

from __future__ import annotations

import os
import posix
import sys
import threading
from collections.abc import Callable, Sequence
from errno import EACCES, ENETUNREACH, EPERM, EROFS, EXDEV
from json import loads
from operator import index
from types import MappingProxyType
from typing import Any, NoReturn, TypedDict

import genesis

from . import guards, libraries, refusals, unpinned
from .causes import chain_of, diagnose, limit_behind
from .pristine import BUILTINS
from .text import message_of

__builtins__ = BUILTINS

_STATUSES = range(256)
_REFUSED_BY_THE_SANDBOX = (EACCES, EPERM, EROFS, EXDEV, ENETUNREACH)
_SDK_FAILURES = ("AuthenticationError", "LimitError", "PermissionDeniedError", "UnavailableError")

# Why the exit code says nothing, once an exception that the script could not see has been only printed.
_unheard: dict[str, object] = {}


class Check(TypedDict):
    """What a check's job has beyond a run's. An empty `context_json` means none."""

    libraries: dict[str, str]
    context_json: str


def begin(check: Check, disabled_rules: Sequence[str], leave: Callable[[SystemExit], object]) -> None:
    """Set this process up for the check. `leave` reports an exit and ends the process, in place of `os._exit`."""
    genesis.REQUIRED_CHECK_CONTEXT = _frozen(loads(check["context_json"] or "null"))
    libraries.serve(check["libraries"])
    # No grant turns this rule off: the pins would mean nothing without it.
    disabled = [rule for rule in disabled_rules if rule != refusals.UNPINNED_CODE.rule]
    guards.active = guards.Guards(disabled, os.environ["GENESIS_MISSION_REPO_PATH"])
    unpinned.forbid(guards.active)

    def _exit(status: int) -> NoReturn:
        try:
            raise SystemExit(index(status))  # Raised, so that it has the exception being handled as its context.
        except SystemExit as request:
            leave(request)
            raise

    vars(os)["_exit"] = vars(posix)["_exit"] = _exit
    threading.excepthook = _heeding(threading.excepthook)
    sys.unraisablehook = _heeding(sys.unraisablehook)


def _heeding(hook: Callable[[Any], object]) -> Callable[[Any], None]:
    """Whoever shapes the repository could otherwise starve the thread that would have found the fault."""

    def heed(event: Any) -> None:
        error = event.exc_value
        if isinstance(error, MemoryError):  # Telling more may take memory.
            _unheard["inconclusive"] = "one of its threads or finalizers ran out of memory"
        elif limit_behind(error) or (not isinstance(error, (SystemExit, type(None))) and doubts(error)):
            _unheard["inconclusive"] = f"one of its threads or finalizers was stopped by {type(error).__name__}"
        hook(event)

    return heed


def unheard() -> dict[str, object]:
    """Return the members of a summary which say that a part of the script was stopped from outside, if one was."""
    return _unheard


def doubts(ending: BaseException) -> dict[str, object]:
    """Return the members of a summary which say that this end of the script is no verdict, if it is none."""
    limit = limit_behind(ending)
    if limit:
        return {"limit": limit}
    if isinstance(ending, SystemExit):
        if isinstance(ending.code, int) and int.__int__(ending.code) not in _STATUSES:
            # The system keeps only the lowest byte, so 256 failures would read as none.
            return {"inconclusive": "its script asked for one outside 0 to 255"}
        return {}
    is_refused = diagnose(ending).get("errno") in _REFUSED_BY_THE_SANDBOX
    if is_refused or any(map(_comes_from_outside, chain_of(ending))):
        return {"inconclusive": f"its script was stopped by {type(ending).__name__}: {message_of(ending)}"}
    return {}


def _comes_from_outside(error: BaseException) -> bool:
    """Whether it is a missing package, a signal, or a call that the cluster refused or could not serve."""
    kind = type(error)
    is_the_sdks = kind.__module__ == "genesis_sdk.errors" and kind.__name__ in _SDK_FAILURES
    return is_the_sdks or isinstance(error, (ImportError, KeyboardInterrupt))


def _frozen(value: Any) -> Any:
    if isinstance(value, dict):
        return MappingProxyType({key: _frozen(member) for key, member in value.items()})
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
