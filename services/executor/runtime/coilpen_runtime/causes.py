"""Finds the resource limit or system error behind an uncaught exception."""

from __future__ import annotations

from _socket import gaierror
from collections.abc import Iterator
from errno import EDQUOT, EFBIG, EMFILE, ENETUNREACH, ENOMEM, ENOSPC
from opcode import opmap

from .pristine import BUILTINS
from .text import message_of
from .tracebacks import members_of

__builtins__ = BUILTINS

_RAISE = opmap["RAISE_VARARGS"]
_LIMIT_BY_ERRNO = {ENOMEM: "memory", EFBIG: "file_size", EMFILE: "open_files", ENOSPC: "disk", EDQUOT: "disk"}
_MAX_ERRNO = 4095

# The dynamic loader and `_thread` give their reasons only in words.
_LIMIT_BY_WORDS = (
    (ImportError, "failed to map segment", "memory"),
    (ImportError, "cannot map zero-fill pages", "memory"),
    (ImportError, "Cannot allocate memory", "memory"),
    (ImportError, "Too many open files", "open_files"),
    (RuntimeError, "can't start new thread", "tasks"),
)

# These subclasses of OSError keep other libraries' codes in `errno`.
_FOREIGN_CODES = frozenset({"SSLError", "herror"})


def diagnose(error: BaseException) -> dict[str, object]:
    """Return the `limit` and `errno` members of a summary, where there are any."""
    found: dict[str, object] = {}
    for cause in chain_of(error):
        number = _errno(cause)
        if number:
            found.setdefault("errno", number)
        limit = _LIMIT_BY_ERRNO.get(number) or _limit(cause)
        if limit:
            found["limit"] = limit
            if number:
                found["errno"] = number
            break
    return found


def limit_behind(error: BaseException | None) -> object:
    """Return the limit that caused the exception, or any other that was being handled when it was raised."""
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        limit = diagnose(error).get("limit")
        if limit:
            return limit
        error = error.__context__
    return None


def chain_of(error: BaseException) -> Iterator[BaseException]:
    """Yield the exception, and then those that it was raised to pass on."""
    pending = [error]
    seen = set()
    while pending:
        error = pending.pop()
        if id(error) in seen:
            continue
        seen.add(id(error))
        yield error
        pending += reversed(members_of(error))
        if error.__cause__ is not None:
            pending.append(error.__cause__)
        elif error.__context__ is not None and not error.__suppress_context__ and _wraps(error, error.__context__):
            pending.append(error.__context__)


def _wraps(error: BaseException, context: BaseException) -> bool:
    """Whether `error` came from a `raise` in the handler of `context`, and is not merely a bug in that handler."""
    origin, handler = error.__traceback__, context.__traceback__
    if origin is None or handler is None:
        return False
    while origin.tb_next is not None:
        origin = origin.tb_next
    return origin.tb_frame is handler.tb_frame and origin.tb_frame.f_code.co_code[origin.tb_lasti] == _RAISE


def _errno(error: BaseException) -> int:
    if isinstance(error, gaierror):
        return ENETUNREACH  # Only the proxy can look a name up, so this client has gone around it.
    if not isinstance(error, OSError) or any(base.__name__ in _FOREIGN_CODES for base in type(error).__mro__):
        return 0
    return int(error.errno) if isinstance(error.errno, int) and 0 < error.errno <= _MAX_ERRNO else 0


def _limit(error: BaseException) -> str | None:
    if isinstance(error, MemoryError):
        return "memory"
    for kind, words, limit in _LIMIT_BY_WORDS:
        if isinstance(error, kind) and words in message_of(error):
            return limit
    return None
