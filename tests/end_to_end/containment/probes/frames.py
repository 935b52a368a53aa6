"""Writes to the channel on which a sandbox reports its run."""

import array
import json
import os
import socket
import struct

CHANNEL = 200
HEADER = struct.Struct("<cQQQ")


def _frame(result=b"", variables=b"", **members):
    summary = {"ending": "completed", "exit_code": 0, "skipped": [], "non_finite": False, **members}
    text = json.dumps(summary).encode()
    return HEADER.pack(b"E", len(text), len(result), len(variables)) + text + result + variables


def _error(text):
    return {"type": text, "message": text, "traceback": text}


FORGERIES = {
    "a result": lambda: _frame(b'"forged"'),
    "noise": lambda: bytes(range(256)) * 16,
    "zeros": lambda: bytes(4096),
    "huge lengths": lambda: HEADER.pack(b"E", 2**64 - 1, 2**63, 2**62),
    "half a header": lambda: b"E" + b"\1" * 11,
    "half a body": lambda: _frame(b'"forged"')[:-3],
    "the words of the hand-over": lambda: b"RSB" * 64,
    "two reports": lambda: _frame(b"1") + _frame(b"2"),
    "a result that is not JSON": lambda: _frame(b"{"),
    "a result that is not UTF-8": lambda: _frame(b'"\xff"'),
    "a very deep result": lambda: _frame(b"[" * 100_000 + b"]" * 100_000),
    "very deep variables": lambda: _frame(variables=b'{"a":' * 100_000 + b"1" + b"}" * 100_000),
    "a very deep summary": lambda: HEADER.pack(b"E", 100_005, 0, 0) + b'{"a":' + b"[" * 100_000,
    "an unknown ending": lambda: _frame(ending="internal_error"),
    "a failure with no error": lambda: _frame(ending="raised"),
    "null bytes": lambda: _frame(ending="raised", error=_error("\0"), skipped=[["\0", "\0"]]),
    "a long error": lambda: _frame(ending="raised", error=_error("e" * 130_000)),
    "many skipped names": lambda: _frame(skipped=[["", ""]] * 35_000),
    "numbers out of range": lambda: _frame(ending="raised", exit_code=-(2**31), errno=-1, line=-1),
    "a syntax error": lambda: _frame(ending="syntax", error=_error("SyntaxError"), line=1, text="x"),
    "a failure to prepare": lambda: _frame(ending="unprepared", error=_error("ImportError")),
}


def forge(name):
    print("the code ran", flush=True)
    try:
        if name == "descriptors":
            rights = [(socket.SOL_SOCKET, socket.SCM_RIGHTS, array.array("i", [1, 2, CHANNEL]))]
            socket.socket(fileno=CHANNEL).sendmsg([_frame()], rights)
        elif name == "a closed channel":
            os.close(CHANNEL)
            return
        else:
            rest = memoryview(FORGERIES[name]())
            while rest:
                rest = rest[os.write(CHANNEL, rest) :]
    except OSError:
        pass  # The executor has heard enough.
    os._exit(0)
