"""Stands in for the executor: speaks the session protocol to a real forked process."""

from __future__ import annotations

import json
import os
import select
import signal
import socket
import struct
import subprocess
import sys
import sysconfig
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from textwrap import dedent

PATIENCE = 120
# CPython does not see a signal that comes just before a blocking call until that call returns.
_REPEAT_SECONDS = 5
_VARIABLES = {
    "PATH": "/usr/bin:/bin",
    "LANG": "C.UTF-8",
    "MPLBACKEND": "Agg",
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "POLARS_MAX_THREADS": "1",
    "ARROW_IO_THREADS": "1",
    "MALLOC_ARENA_MAX": "1",
}


class Zygote:
    def __init__(self, home: Path, *modules: str):
        self._control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        script = Path(__file__).with_name("session_zygote.py")
        flags = ["-I", "-S", "-B", "-u", "-X", "utf8"]
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, *flags, script, str(theirs.fileno()), sysconfig.get_path("purelib"), *modules],
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                cwd=home,
                env={**_VARIABLES, "HOME": str(home), "TMPDIR": str(home)},
            )
        self._control.settimeout(PATIENCE)
        self.left = json.loads(self._control.recv(1 << 16))
        """What preparing left behind."""

    def fork(self, home: Path, ends: list[int]) -> int:
        socket.send_fds(self._control, [bytes(home)], ends)
        return int(self._control.recv(64))

    def close(self):
        self._control.close()
        self._process.wait()


@dataclass
class Cell:
    outputs: list = field(default_factory=list)
    """Each is a frame's head, with `data` for a display, or is a run of text from one stream."""
    report: dict = field(default_factory=dict)
    """It is empty if the process died."""
    syncs: int = 0

    def text(self, stream):
        return b"".join(each["text"] for each in self.outputs if each["frame"] == stream).decode()

    @property
    def stdout(self):
        return self.text("stdout")

    @property
    def stderr(self):
        return self.text("stderr")

    @property
    def displays(self):
        return [each for each in self.outputs if each["frame"] == "display"]

    @property
    def kinds(self):
        return [each.get("kind", each["frame"]) for each in self.outputs]

    @property
    def result(self):
        assert self.report["ending"] == "completed", self.report
        (shown,) = (each for each in self.displays if each["kind"] == "result")
        return shown["data"]["text/plain"].decode()

    @property
    def error(self):
        assert self.report["ending"] == "raised", self
        return self.report["error"]


class Session:
    def __init__(self, zygote: Zygote, home: Path):
        self.home = home
        self.patience = PATIENCE
        self.channel, theirs = socket.socketpair()
        (out, their_out), (err, their_err) = os.pipe(), os.pipe()
        self._pipes = {out: "stdout", err: "stderr"}
        self.group = zygote.fork(home, [theirs.fileno(), their_out, their_err])
        theirs.close()
        for ours, other in ((out, their_out), (err, their_err)):
            os.set_blocking(ours, False)
            os.close(other)
        self.outputs, theirs = socket.socketpair()
        with theirs:
            _order(self.channel, {"order": "open"}, theirs)
        assert _frame(self.channel) == {"frame": "ready"}

    def __call__(self, code: str, *, environment=None, rollback=False, interrupt_on=None) -> Cell:
        """Run a cell. It is interrupted once its standard output has the text `interrupt_on`."""
        order = {"order": "cell", "code": dedent(code), "environment": environment or {}, "checkpoint": rollback}
        if not rollback:
            _order(self.channel, order)
            return self._collect(interrupt_on)
        (channel, their_channel), (outputs, their_outputs) = socket.socketpair(), socket.socketpair()
        with their_channel, their_outputs:
            _order(self.channel, order, their_channel, their_outputs)
        if _frame(channel) is None:
            return Cell(report=_frame(self.channel))
        _order(self.channel, {"order": "go"})
        cell = self._collect(interrupt_on)
        if cell.report.get("ending") != "completed":
            self.channel, channel, self.outputs, outputs = channel, self.channel, outputs, self.outputs
        # Whichever is not to be the session ends when its channel does.
        channel.shutdown(socket.SHUT_WR)
        assert _frame(channel) is None
        channel.close()
        outputs.close()
        if cell.report.get("ending") != "completed":
            _order(self.channel, {"order": "resume"})
            assert _frame(self.channel) == {"frame": "ready"}
        return cell

    def interrupt(self):
        os.killpg(self.group, signal.SIGINT)

    def before_taking_a_frame(self):
        """A place for a test to act while the session is in the midst of a frame."""

    def close(self):
        with suppress(ProcessLookupError):
            os.killpg(self.group, signal.SIGKILL)
        self.channel.close()
        self.outputs.close()
        for pipe in self._pipes:
            os.close(pipe)

    def _collect(self, interrupt_on) -> Cell:
        cell = Cell()
        assert _frame(self.channel) == {"frame": "began"}
        repeats = 0
        while True:
            wait = _REPEAT_SECONDS if repeats else self.patience
            ready, _, _ = select.select([self.channel, self.outputs, *self._pipes], [], [], wait)
            if not ready and repeats:
                repeats -= 1
                self.interrupt()
            elif not ready:
                raise TimeoutError(f"the cell hangs: {cell}")
            self._drain(cell)
            if interrupt_on is not None and interrupt_on in cell.stdout:
                interrupt_on, repeats = None, 1
                self.interrupt()
            if self.outputs in ready:
                self.before_taking_a_frame()
                if frame := _frame(self.outputs):
                    if frame["frame"] == "sync":
                        cell.syncs += 1
                    else:
                        cell.outputs.append(frame)
                    self.outputs.send(b"\0")
                    continue
            if self.channel in ready:
                cell.report = _frame(self.channel) or {}
                return cell

    def _drain(self, cell: Cell):
        for pipe, stream in self._pipes.items():
            with suppress(BlockingIOError):
                while text := os.read(pipe, 1 << 16):
                    if not cell.outputs or cell.outputs[-1]["frame"] != stream:
                        cell.outputs.append({"frame": stream, "text": b""})
                    cell.outputs[-1]["text"] += text


def _order(channel: socket.socket, order: dict, *ends: socket.socket):
    text = json.dumps(order).encode()
    socket.send_fds(channel, [struct.pack("<Q", len(text))], [end.fileno() for end in ends])
    channel.sendall(text)


def _read(source: socket.socket, count: int) -> bytes:
    source.settimeout(PATIENCE)
    data = bytearray()
    while len(data) < count and (more := source.recv(min(count - len(data), 1 << 20))):
        data += more
    return bytes(data)


def _refuse(constant):
    raise ValueError(f"{constant} is not JSON")


def _frame(source: socket.socket) -> dict | None:
    header = _read(source, 8)
    if not header:
        return None
    head_bytes, body_bytes = struct.unpack("<II", header)
    assert head_bytes + body_bytes <= 32 << 20
    head = json.loads(_read(source, head_bytes).decode(), parse_constant=_refuse)
    if head["frame"] == "display":
        assert sum(size for _, size in head["parts"]) == body_bytes
        head["data"] = {mime: _read(source, size) for mime, size in head["parts"]}
    return head
