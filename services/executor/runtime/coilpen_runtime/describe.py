"""Tells the executor where this interpreter keeps its files, and compiles the runtime for it.

It is run by path, outside any jail and without any package, so it uses the standard library alone.
"""

import os
import sys


def _compile_runtime(root: str) -> None:
    """A jail is read-only, so a zygote could not keep the bytecode itself."""
    done = os.path.join(root, f".compiled-{sys.implementation.cache_tag}")
    if os.path.exists(done):
        return
    import compileall  # noqa: PLC0415 - it takes longer to import than all the rest of this takes to run

    os.umask(0o022)
    if compileall.compile_dir(root, quiet=2):
        os.close(os.open(done, os.O_CREAT | os.O_WRONLY, 0o644))


if __name__ == "__main__":
    _compile_runtime(os.path.dirname(os.path.dirname(__file__)))
    # One field to a NUL, which no path contains.
    fields = ["{}.{}".format(*sys.version_info), sys.base_prefix, sys.base_exec_prefix, *sys.path]
    sys.stdout.buffer.write(b"\0".join(map(os.fsencode, fields)))
