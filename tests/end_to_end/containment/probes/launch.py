"""Calls one function of a probe, in the same way inside a sandbox and outside. The test appends the call."""

import sys
import types


def launch(modules, function, arguments):
    for name, source in modules:
        module = sys.modules[name] = types.ModuleType(name)
        exec(compile(source, f"{name}.py", "exec"), vars(module))
    return getattr(module, function)(**arguments)
