"""The signals, other than SIGINT, that reach the interpreter because all of a session is one process group."""

from __future__ import annotations

import os
import threading
from _signal import (  # type: ignore[import-not-found]
    SIG_BLOCK,
    SIG_DFL,
    SIG_UNBLOCK,
    SIGTERM,
    SIGURG,
    getsignal,
    pthread_sigmask,
    signal,
)

# `timeout` and `os.killpg` send SIGTERM to what they take for a group of their own. The executor sends SIGURG to end a
# blocking call that began just after an interrupt came.
_WEATHERED = (SIGTERM, SIGURG)

_forking = threading.local()


def weather() -> None:
    """Survive them in this process. A handler, unlike SIG_IGN, is not passed on to the programs that it starts."""
    for number in _WEATHERED:
        if getsignal(number) == SIG_DFL:
            signal(number, _pass)


def _pass(*_: object) -> None:
    pass


def _hold() -> None:
    """Keep SIGTERM from a fork until it has dropped the handler, or one that is terminated at once would live."""
    _forking.holds = getsignal(SIGTERM) is _pass and SIGTERM not in pthread_sigmask(SIG_BLOCK, [SIGTERM])


def _release() -> None:
    if _forking.holds:
        pthread_sigmask(SIG_UNBLOCK, [SIGTERM])


def _drop() -> None:
    for number in _WEATHERED:
        if getsignal(number) is _pass:
            signal(number, SIG_DFL)
    _release()


def install() -> None:
    """Call it once, in the session."""
    os.register_at_fork(before=_hold, after_in_parent=_release, after_in_child=_drop)
    weather()
