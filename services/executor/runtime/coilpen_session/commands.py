"""`!commands` and script cells, with no terminal and no thread, and the answer to those that install packages."""

from __future__ import annotations

import os
import re
import shlex
import signal
import subprocess
import sys
from argparse import ArgumentParser
from contextlib import suppress
from functools import partial
from typing import Any

from IPython.core.error import UsageError

from . import streams

_INSTALLERS = ("pip", "conda", "mamba", "micromamba", "uv")
_INTERPRETERS = ("sh", "bash", "perl", "ruby", "python", "python2", "python3", "pypy")
_INSTALLS = re.compile(
    r"(?:^|[;&|(])\s*(?:sudo\s+)?(?:\S*/)?(?:python[\d.]*\s+-m\s+)?(?:pip[\d.]*|conda|mamba|micromamba|uv(?:\s+pip)?)"
    r"(?:\s+-\S+)*\s+(?:install|uninstall|add|remove)\b",
    re.MULTILINE,
)
_ADVICE = (
    "Nothing was installed or removed: a session's packages come from its managed environment. Create or update "
    "one with the packages that you need (`coilpen env update NAME --add PACKAGE`), and start a session in it.\n"
)
_GRACE_SECONDS = 0.25


def register(shell: Any) -> None:
    """Put these in place of IPython's own magics, whose scripts need a thread that a rollback would lose."""
    for name in _INSTALLERS:
        shell.register_magic_function(_advise, "line", name)
    for name in ("script", *_INTERPRETERS):
        magic = partial(_script, shell.user_ns, "" if name == "script" else name)
        magic.__doc__ = _script.__doc__
        shell.register_magic_function(magic, "cell", name)


def run(command: str, *, capture: bool) -> tuple[int, str]:
    """Run a shell command, with its errors among its output as on a terminal. Return its status, and any capture."""
    if _INSTALLS.search(command):
        _advise()
        return 1, ""
    direct = not capture and streams.is_own(1)
    if direct:
        streams.turn_to(1)
    program = "/bin/bash" if os.path.exists("/bin/bash") else "/bin/sh"
    process = subprocess.Popen(
        [program, "-c", command],
        stdin=subprocess.DEVNULL,
        stdout=None if direct else subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    output, _ = _finish(process, None)
    if output and not capture:
        sys.stdout.write(output)
    return process.returncode, output


def _advise(line: str = "") -> None:
    """Say where a session's packages come from."""
    sys.stderr.write(_ADVICE)


def _script(namespace: dict[str, Any], program: str, line: str, cell: str) -> None:
    """Give the cell to a program as its input. Options: --out, --err and --proc NAME, --bg, --no-raise-error."""
    options, command = _OPTIONS.parse_known_args(shlex.split(f"{program} {line}"))
    if not command:
        raise UsageError("%%script needs the name of a program")
    if program in ("sh", "bash") and _INSTALLS.search(cell):
        raise UsageError(f"The script was not run. {_ADVICE}".strip())
    names = {1: options.out, 2: options.err}
    out, err = (subprocess.PIPE if names[n] or not (options.bg or streams.is_own(n)) else None for n in names)
    streams.turn_to(1)
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=out, stderr=err)
    source = f"{cell}\n".encode(errors="replace")
    if options.bg:
        assert process.stdin is not None
        with process.stdin:
            process.stdin.write(source)
        handles = ((options.out, process.stdout), (options.err, process.stderr), (options.proc, process))
        namespace.update((name, handle) for name, handle in handles if name)
        return
    for name, stream, text in zip(names.values(), (sys.stdout, sys.stderr), _finish(process, source)):
        if name:
            namespace[name] = text
        elif text:
            stream.write(text)
    if process.returncode and not options.no_raise_error:
        raise subprocess.CalledProcessError(process.returncode, shlex.join(command))


def _finish(process: subprocess.Popen[bytes], source: bytes | None) -> tuple[str, str]:
    try:
        out, err = process.communicate(source)
    except BaseException:
        try:
            process.send_signal(signal.SIGINT)
            with suppress(subprocess.TimeoutExpired):
                process.wait(_GRACE_SECONDS)
        finally:
            process.kill()
            process.wait()
        raise
    return (out or b"").decode(errors="replace"), (err or b"").decode(errors="replace")


_OPTIONS = ArgumentParser("%%script", add_help=False, allow_abbrev=False)
for _name in ("--out", "--err", "--proc"):
    _OPTIONS.add_argument(_name)
for _name in ("--bg", "--no-raise-error"):
    _OPTIONS.add_argument(_name, action="store_true")
