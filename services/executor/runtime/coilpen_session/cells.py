"""Runs one cell, and makes its report."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

from . import event_loop, failures, interrupts, streams, variables, wire
from .shell import Shell

_FRAMES_NEEDED = 200


def run(shell: Shell, code: str, environment: dict[str, str]) -> dict[str, object]:
    """Return the report, whatever the code does. A process that the code forked does not return."""
    number = shell.execution_count
    before: dict[str, int] = {}
    shell.begin()
    interrupts.forget()
    wire.channel.send({"frame": "began"})
    try:
        try:
            before = variables.identities(shell.user_ns)
            _freshen(code)
            with _secrets(environment):
                shell.run_cell(code, store_history=True)
        finally:
            if sys.getrecursionlimit() < _FRAMES_NEEDED:
                sys.setrecursionlimit(_FRAMES_NEEDED)
            interrupts.install()
    except BaseException as error:
        if isinstance(error, MemoryError):
            failures.reserve.clear()
        shell.failure = error if shell.failure is None else shell.failure
    failure, shell.failure = shell.failure, None
    with suppress(BaseException):
        streams.flush()
    if wire.channel.is_inherited():
        _end_child(failure)
    streams.restore()
    shell.count(number, code)

    report = {"frame": "report", "ending": "completed", "execution_count": number, "variables": [], "more_variables": 0}
    if failure is not None:
        report.update(failures.members(failure), ending="raised")
        # It would keep the traceback, and with that all that the failed functions held.
        shell.last_execution_result = None
    with suppress(MemoryError):
        report.update(variables.members(shell.user_ns, before, shell.assigned))
    return report


def _freshen(code: str) -> None:
    failures.refill_reserve()
    # A module written within a clock tick of the last import would be missed.
    with suppress(OSError):
        sys.path_importer_cache.pop(os.getcwd(), None)
    if "asyncio" in code:
        with suppress(OSError):  # No descriptor is free, and this cell may be the one that closes some.
            event_loop.get()


@contextmanager
def _secrets(environment: dict[str, str]) -> Iterator[None]:
    earlier = {name: os.environ.get(name) for name in environment}
    try:
        os.environ.update(environment)
        yield
    finally:
        for name, value in earlier.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


def _end_child(failure: BaseException | None) -> NoReturn:
    """End as a script would, since the cell is the whole of this process's program."""
    status = 1
    try:
        if failure is None:
            status = 0
        elif isinstance(failure, SystemExit) and isinstance(failure.code, (int, type(None))):
            status = (failure.code or 0) & 0xFF
        else:
            sys.stderr.write(failures.describe(failure)["traceback"])
    finally:
        os._exit(status)
