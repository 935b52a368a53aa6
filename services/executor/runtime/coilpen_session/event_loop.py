"""The loop that top-level `await` runs on. It lasts across cells, and turns only while one of them awaits."""

from __future__ import annotations

import asyncio
import selectors
from collections.abc import Coroutine
from functools import wraps
from types import FrameType
from typing import Any

from . import interrupts

_MACHINERY = ("asyncio", "selectors", "_weakrefset", __package__)

_real_run, _real_create_task = asyncio.run, asyncio.create_task
_loop: asyncio.AbstractEventLoop | None = None
_cell: asyncio.Task[Any] | None = None
_stopped_by: BaseException | None = None


def install() -> None:
    """Make `asyncio.run` and `asyncio.create_task` work in any cell, whether or not it awaits."""
    # A checkpoint would share an epoll instance with the cell that it is to undo. `poll` keeps nothing in the kernel.
    vars(selectors)["DefaultSelector"] = selectors.PollSelector
    vars(asyncio).update(run=_run_apart, create_task=_create_task)


def get() -> asyncio.AbstractEventLoop:
    """Return the loop, which is made on first use."""
    global _loop
    if _loop is None or _loop.is_closed():
        _loop = asyncio.SelectorEventLoop()
        make_current()
    return _loop


def make_current() -> None:
    """Have `asyncio.get_event_loop` find the loop again, as it does not after a fork or an `asyncio.run`."""
    if _loop is not None:
        asyncio.set_event_loop(_loop)


def cause_of(error: BaseException) -> BaseException:
    """Return what the cell was cancelled for, if `error` is that cancellation, placed where the cell was waiting."""
    if _stopped_by is not None and isinstance(error, asyncio.CancelledError):
        return _stopped_by.with_traceback(error.__traceback__)
    return error


def _stop(cell: asyncio.Task[Any], reason: BaseException) -> None:
    global _stopped_by
    if cell.cancel():
        _stopped_by = reason
        interrupts.forget()


def _interrupt(running: FrameType) -> None:
    """Raise in another task or in a callback. Anywhere else, cancel the cell.

    In the loop's own code an exception could lose what wakes the cell, and in IPython's it could leave a lock held.
    """
    between_statements = _cell is not None and asyncio.current_task(_cell.get_loop()) is _cell
    frame = None if between_statements else running
    while frame is not None and frame.f_code is not run.__code__:
        if str(frame.f_globals.get("__name__")).partition(".")[0] not in _MACHINERY:
            raise KeyboardInterrupt
        frame = frame.f_back
    interrupts.defer(running)
    if _cell is not None:
        _cell.get_loop().call_soon_threadsafe(_stop, _cell, KeyboardInterrupt())


@interrupts.handled_by(_interrupt)
def run(cell: Coroutine[Any, Any, Any]) -> Any:
    """Run a cell to its end, so that no part of it is left to wake during a later one."""
    global _cell, _stopped_by
    loop = get()
    task = _cell = loop.create_task(cell)
    try:
        while not task.done():
            try:
                loop.run_until_complete(task)
            except (KeyboardInterrupt, SystemExit) as error:
                _stop(task, error)
            except RuntimeError as error:
                if loop.is_running() or loop.is_closed():
                    raise
                _stop(task, error)  # The code has stopped the loop.
        return task.result()
    except asyncio.CancelledError as error:
        raise cause_of(error) from None
    finally:
        _cell = _stopped_by = None


@wraps(_real_run)
def _run_apart(*args: Any, **kwargs: Any) -> Any:
    """Run on a new loop. The session's stands still meanwhile, as for any blocking call, and is not re-entered."""
    loop = asyncio._get_running_loop()
    if loop is None or loop is not _loop:
        try:
            return _real_run(*args, **kwargs)
        finally:
            if loop is None and interrupts.is_main_thread():
                make_current()
    task = asyncio.current_task()
    if task is not None:
        asyncio._leave_task(loop, task)
    asyncio._set_running_loop(None)
    try:
        return _real_run(*args, **kwargs)
    finally:
        make_current()
        asyncio._set_running_loop(loop)
        if task is not None:
            asyncio._enter_task(loop, task)


@wraps(_real_create_task)
def _create_task(coro: Any, **kwargs: Any) -> Any:
    if asyncio._get_running_loop() is None and interrupts.is_main_thread():
        return get().create_task(coro, **kwargs)
    return _real_create_task(coro, **kwargs)
