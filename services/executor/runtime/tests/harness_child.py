"""The other end of `harness`: warms up, freezes its heap, runs one job and leaves without finalising."""

import gc
import json
import os
import sys
from importlib import import_module
from os import _exit, write


def main() -> None:
    order = json.load(sys.stdin)
    sys.path[:] = order["path"]
    runtime = import_module("coilpen_runtime.run")
    writer = import_module("coilpen_runtime.values").Writer(1 << 20)
    interception = import_module("coilpen_runtime.interception")
    exec(order["zygote"], {})
    interception.install(sys.path)
    # Opened now, and written without `json` or builtins, because the code may leave none of them usable.
    descriptor = os.open(order["report"], os.O_WRONLY | os.O_CREAT | os.O_TRUNC)

    def leave(report):
        write(descriptor, b"\n".join([writer.convert(report.summary), report.result_json, report.variables_json]))
        _exit(0)

    gc.freeze()
    leave(runtime.run(runtime.Job(**order["job"]), tuple, leave))


if __name__ == "__main__":
    main()
