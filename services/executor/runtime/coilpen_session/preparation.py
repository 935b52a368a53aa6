"""Builds the shell in a zygote and takes it through dummy cells, so that a fork has nothing left to load."""

from __future__ import annotations

import atexit
import builtins
import getpass
import linecache
import signal
import site
import sys
from typing import NoReturn

from . import cells, commands, event_loop, failures, libraries, orders, shell  # noqa: F401 - a fork needs `orders`

# Newer releases load each group of magics on first use, which would also undo our replacements.
_MAGICS = ("time", "cd", "who", "matplotlib", "html", "history", "config", "load_ext", "pip", "killbgscripts")

_PLAIN = """
rows = [{"name": f"row {n}", "share": n / 3} for n in range(3)]
print(end="")
display(rows, display_id=True);
"""
_TABLE = """
import pandas
pandas.DataFrame({"team": ["a", "b"], "score": [1.5, 2]})
"""
_FAILING = "1 / 0"
_CELLS = (_PLAIN, "rows", "%%capture\n%time total = 1", _FAILING, *["total = 1 + 1\ntotal", "total"] * 8)


def prepare() -> None:
    """Raises if the shell does not work."""
    made = shell.build()
    atexit.unregister(made.atexit_operations)
    for name in _MAGICS:
        made.find_line_magic(name) or made.find_cell_magic(name)
    commands.register(made)
    event_loop.install()
    _remove_keyboard(made)
    libraries.adjust(made)
    failures.refill_reserve()
    handler = signal.getsignal(signal.SIGINT)
    _warm(made)
    signal.signal(signal.SIGINT, handler)


def _remove_keyboard(made: shell.Shell) -> None:
    """`input` needs nothing, as standard input is empty. These would look for a terminal, or close that input."""
    for name in ("exit", "quit"):
        vars(builtins)[name] = made.builtin_trap.auto_builtins[name] = _exit
    vars(getpass)["getpass"] = _no_keyboard
    sys.breakpointhook = _no_keyboard
    site.sethelper()


def _exit(code: object = None) -> NoReturn:
    """End the cell. The session goes on."""
    raise SystemExit(code)


def _no_keyboard(*_: object, **__: object) -> NoReturn:
    raise EOFError("a session has no keyboard to read from")


def _warm(made: shell.Shell) -> None:
    for code in (_TABLE, *_CELLS) if "pandas" in sys.modules else _CELLS:
        report = cells.run(made, code, {})
        if "error" in report and code not in (_FAILING, _TABLE):
            raise RuntimeError(f"the shell failed a dummy cell: {report['error']}")
    made.reset(new_session=True)
    made.user_ns.update(_="", __="", ___="")
    for name in ("_i00", "_i", "_ii", "_iii"):
        setattr(made.history_manager, name, "")
    for name in [name for name in linecache.cache if name.startswith("<cell ")]:
        del linecache.cache[name]
