"""Decides what SIGINT does, by the innermost marked function on the stack.

A flag would leave a moment on either side of the code when it was wrong. The stack is never wrong.
"""

from __future__ import annotations

import sys
from _signal import SIGINT, signal  # type: ignore[import-not-found]
from collections.abc import Callable
from threading import current_thread, main_thread
from types import FrameType
from typing import Any, TypeVar

_Function = TypeVar("_Function", bound=Callable[..., Any])
_Action = Callable[[FrameType], None]

_actions: dict[int, _Action] = {}
_pending = False


def handled_by(action: _Action) -> Callable[[_Function], _Function]:
    """Mark a function, so that an interrupt within it calls `action` with the frame that was running."""

    def mark(function: _Function) -> _Function:
        _actions[id(function.__code__)] = action
        return function

    return mark


def _raise(_: FrameType) -> None:
    raise KeyboardInterrupt


def defer(_: FrameType) -> None:
    """Keep the interrupt for `deliver`."""
    global _pending
    _pending = True


allowed = handled_by(_raise)
deferred = handled_by(defer)


def install() -> None:
    """Take SIGINT, or take it back from a cell that set a handler of its own."""
    signal(SIGINT, _handle)


def forget() -> None:
    """Drop an interrupt that came too late for the cell it was meant for."""
    global _pending
    _pending = False


def is_main_thread() -> bool:
    """Whether this is the thread that runs cells, and so the one that is interrupted."""
    return current_thread() is main_thread()


def deliver() -> None:
    """Act on a deferred interrupt as if it came now."""
    if _pending and is_main_thread():
        forget()
        _handle(SIGINT, sys._getframe())


def _handle(_: int, running: FrameType | None) -> None:
    if running is None:
        return
    frame: FrameType | None = running
    while frame is not None and id(frame.f_code) not in _actions:
        frame = frame.f_back
    # A stack with no mark is the code's own, such as a greenlet's.
    action = _raise if frame is None else _actions[id(frame.f_code)]
    action(running)
