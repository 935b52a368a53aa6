"""Describes an exception by the frames of the code and its libraries, with none of the runtime's."""

from __future__ import annotations

from collections.abc import Iterator
from linecache import cache
from types import TracebackType

from .pristine import BUILTINS
from .text import clip, message_of

__builtins__ = BUILTINS

MESSAGE_BYTES = 16 * 1024
TRACEBACK_BYTES = 64 * 1024
_TYPE_BYTES = 256

_OUR_PACKAGES = ("coilpen_runtime", "genesis")
_GROUP = BUILTINS.get("BaseExceptionGroup", ())

# The `traceback` module takes seconds over the stack of a runaway recursion under a raised limit.
_MAX_RICH_FRAMES = 5000
_PLAIN_FRAMES_AT_EACH_END = 100


def describe(error: BaseException) -> dict[str, str]:
    """Return the `error` member of a summary. This takes the runtime's frames out of `error` for good."""
    linked = list(_linked(error))
    frames = sum(_drop_our_frames(each) for each in linked)
    text = (frames <= _MAX_RICH_FRAMES and _rich(error)) or "\n".join(_plain(each) for each in reversed(linked))
    return {
        "type": clip(type(error).__name__, _TYPE_BYTES),
        "message": clip(message_of(error), MESSAGE_BYTES),
        "traceback": clip(text, TRACEBACK_BYTES),
    }


def members_of(error: BaseException) -> tuple[BaseException, ...]:
    """Return the exceptions in a group, and none for any other exception."""
    return tuple(getattr(error, "exceptions", ())) if isinstance(error, _GROUP) else ()


def _linked(error: BaseException) -> Iterator[BaseException]:
    """Yield every exception that a traceback of `error` shows, starting with itself."""
    pending = [error]
    seen = set()
    while pending:
        error = pending.pop()
        if id(error) in seen:
            continue
        seen.add(id(error))
        yield error
        if error.__cause__ is not None:
            pending.append(error.__cause__)
        elif error.__context__ is not None and not error.__suppress_context__:
            pending.append(error.__context__)
        pending += members_of(error)


def _entries(error: BaseException) -> Iterator[TracebackType]:
    entry = error.__traceback__
    while entry is not None:
        yield entry
        entry = entry.tb_next


def _is_ours(entry: TracebackType) -> bool:
    package = entry.tb_frame.f_globals.get("__package__")
    return isinstance(package, str) and package in _OUR_PACKAGES


def _drop_our_frames(error: BaseException) -> int:
    """Unlink the runtime's frames, and return how many others there are."""
    kept = [entry for entry in _entries(error) if not _is_ours(entry)]
    following = None
    for entry in reversed(kept):
        if entry.tb_next is not following:
            entry.tb_next = following
        following = entry
    BaseException.with_traceback(error, following)
    return len(kept)


def _rich(error: BaseException) -> str:
    """Format as CPython does. Return nothing if the code has left too little memory, or no descriptor, for that."""
    try:
        from traceback import format_exception  # noqa: PLC0415 - only a failed run pays for it

        return "".join(format_exception(type(error), error, error.__traceback__))
    except BaseException:
        return ""


def _plain(error: BaseException) -> str:
    """Format one exception without importing or opening anything."""
    entries = list(_entries(error))
    lines = ["Traceback (most recent call last):\n"] if entries else []
    omitted = len(entries) - 2 * _PLAIN_FRAMES_AT_EACH_END
    if omitted > 0:
        lines += map(_plain_frame, entries[:_PLAIN_FRAMES_AT_EACH_END])
        lines.append(f"  [{omitted} more frames]\n")
        entries = entries[-_PLAIN_FRAMES_AT_EACH_END:]
    lines += map(_plain_frame, entries)
    message = clip(message_of(error), MESSAGE_BYTES)
    lines.append(f"{type(error).__name__}: {message}\n" if message else f"{type(error).__name__}\n")
    return "".join(lines)


def _plain_frame(entry: TracebackType) -> str:
    code, number = entry.tb_frame.f_code, entry.tb_lineno or 0
    text = f'  File "{code.co_filename}", line {number}, in {code.co_name}\n'
    cached = cache.get(code.co_filename, ())[2:3]
    if cached and 0 < number <= len(cached[0]):
        text += f"    {cached[0][number - 1].strip()}\n"
    return text
