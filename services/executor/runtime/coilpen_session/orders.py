"""The life of a session: settle into its home, then do as the executor says."""

from __future__ import annotations

import os
import sys
import tempfile
from pathlib import Path
from typing import Any, NoReturn

from coilpen_runtime import randomness

from . import cells, checkpoints, interrupts, signals, streams, unforkable
from .shell import Shell
from .wire import channel, outputs

_BROKEN = 70


@interrupts.deferred
def serve(descriptor: int) -> NoReturn:
    """Whatever happens, control never returns to the caller."""
    status = _BROKEN
    try:
        interrupts.install()
        signals.install()
        shell: Shell = Shell.instance()
        channel.attach(descriptor)
        outputs.attach(*channel.expect("open"))
        _move_in(shell)
        channel.send({"frame": "ready"})
        while True:
            _obey(shell, *channel.next_order())
    except (EOFError, ConnectionError):
        status = 0
    except BaseException as error:
        os.write(2, f"coilpen: the session failed: {error!r}\n".encode(errors="replace"))
    finally:
        os._exit(status)


def _move_in(shell: Shell) -> None:
    streams.install()
    randomness.reseed()
    sys.modules["__main__"] = shell.user_module
    sys.argv = [""]
    # As in a notebook, a file in the working folder can stand in for a package but not for the standard library.
    packages = (index for index, folder in enumerate(sys.path) if folder.endswith("site-packages"))
    sys.path.insert(next(packages, len(sys.path)), "")
    # All of these remember the zygote's folders.
    tempfile.tempdir = None
    shell.starting_dir = os.getcwd()
    shell.home_dir = os.environ.get("HOME", shell.starting_dir)
    shell.history_manager.dir_hist[:] = [Path(shell.starting_dir)]


def _obey(shell: Shell, order: dict[str, Any], descriptors: list[int]) -> None:
    if order["order"] != "cell":
        raise ValueError(f"the order was {order['order']!r} and not 'cell'")
    checkpoints.reap()
    if order.get("scanned"):
        shell.automagic = False
    if not order.get("checkpoint") or _guard(shell, order["code"], descriptors):
        channel.send(cells.run(shell, order["code"], order.get("environment") or {}))


def _guard(shell: Shell, code: str, descriptors: list[int]) -> bool:
    """Take a checkpoint, and return whether this process is to run the cell."""
    refusal: dict[str, object] = {}
    if modules := unforkable.loaded():
        refusal = {"modules": modules}
    elif len(descriptors) < 2:  # The kernel drops those that there is no room for.
        refusal = {"modules": [], "error": "the session has too many open files"}
    else:
        try:
            if checkpoints.take(*descriptors):
                shell.count(shell.execution_count, code)
                channel.send({"frame": "ready"})
                return False
        except checkpoints.ForkError as error:
            refusal = {"modules": [], "error": str(error)}
    for descriptor in descriptors:
        os.close(descriptor)
    if refusal:
        channel.send({"frame": "unforkable", **refusal})
        return False
    channel.expect("go")
    return True
