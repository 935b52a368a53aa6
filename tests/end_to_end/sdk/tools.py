"""Calls the tools of `endpoint.py`."""

from genesis_sdk import Genesis, GenesisError

gx = Genesis.from_environment()


def failure(name, **arguments):
    try:
        gx.tools.call(name, arguments)
    except GenesisError as error:
        return f"{type(error).__name__} {error.reason}: {error}"


names = ["file", "echo", "moves", "refuses", "stalls"]
assert [tool["name"] for tool in gx.tools.list()] == gx.capabilities()["tools"] == names
assert "127.0.0.1" not in repr([gx.tools.list(), gx.capabilities()])
assert gx.tools.schema("echo") == {"type": "object", "required": ["n"]}
echoed = gx.tools.call("echo", {"n": 10**30})
assert echoed["arguments"] == {"n": 10**30}
result = [echoed["seen"], *(failure(name, n=1) for name in [*names[2:], "absent"]), failure("echo")]
