"""Turns IPython's results and displays into frames."""

from __future__ import annotations

from base64 import b64decode
from collections.abc import Iterable, Mapping
from datetime import date, time
from json import dumps, loads
from typing import Any

from IPython.core.displayhook import DisplayHook
from IPython.core.displaypub import DisplayPublisher

from coilpen_runtime.text import clip, utf8

from . import streams, wire

_MAX_FRAME_BYTES = 32 << 20
_MAX_METADATA_BYTES = 64 << 10
_MAX_PARTS = 64
_MAX_NAME_BYTES = 256
# Room for the longest head that the limits above allow.
_MAX_BODY_BYTES = _MAX_FRAME_BYTES - (256 << 10)


class ResultHook(DisplayHook):
    """Shows the value of a cell's last expression."""

    def quiet(self) -> bool:
        # IPython tokenizes the whole cell to look for a final semicolon.
        return ";" in self.shell.history_manager.input_hist_parsed[-1] and bool(super().quiet())

    def write_output_prompt(self) -> None:
        pass

    def write_format_data(self, format_dict: Mapping[str, Any], md_dict: Any = None) -> None:
        _show("result", format_dict, md_dict, "")

    def log_output(self, format_dict: Mapping[str, Any]) -> None:
        """Keep no copy: the executor has it."""

    def finish_displayhook(self) -> None:
        self._is_active = False


class Publisher(DisplayPublisher):
    """Serves `display`, `update_display` and `clear_output`."""

    def publish(
        self,
        data: Any,
        metadata: Any = None,
        source: Any = None,
        *,
        transient: Any = None,
        update: bool = False,
        **_: Any,
    ) -> None:
        self._validate_data(data, metadata)
        _show("update" if update else "display", data, metadata, str((transient or {}).get("display_id") or ""))

    def clear_output(self, wait: bool = False) -> None:
        streams.flush()
        wire.outputs.send({"frame": "clear", "wait": bool(wait)})


def _show(kind: str, data: Mapping[str, Any], metadata: Any, display_id: str) -> None:
    if wire.outputs.is_inherited():
        if "text/plain" in data:
            print(data["text/plain"])
        return
    parts = {clip(str(mime), _MAX_NAME_BYTES): _encoded(str(mime), value) for mime, value in data.items()}
    described = _json(metadata or {})
    size = sum(map(len, parts.values()))
    if size > _MAX_BODY_BYTES or len(parts) > _MAX_PARTS:
        note = (
            f"[This output was left out: it has {size:,} bytes in {len(parts)} formats, and the most is "
            f"{_MAX_FRAME_BYTES >> 20} MiB in {_MAX_PARTS}. Write it to a file instead.]"
        )
        parts, described = {"text/plain": note.encode()}, b"{}"
    head = {
        "frame": "display",
        "kind": kind,
        "display_id": clip(display_id, _MAX_NAME_BYTES),
        "metadata": loads(described) if len(described) <= _MAX_METADATA_BYTES else {},
        "parts": [[mime, len(part)] for mime, part in parts.items()],
    }
    streams.flush()
    wire.outputs.send(head, *parts.values())


def _encoded(mime: str, value: object) -> bytes:
    if isinstance(value, (bytes, bytearray, memoryview)):
        return bytes(value)
    if mime.endswith(("/json", "+json")) or not isinstance(value, str):
        return _json(value)
    if mime == "application/pdf" or (mime.startswith("image/") and not mime.endswith("+xml")):
        # Jupyter's convention is that binary data in a string is base64.
        try:
            return b64decode(value)
        except ValueError:
            raise ValueError(f"{mime} data must be bytes, or a string in base64") from None
    return utf8(value)


def _json(value: object) -> bytes:
    try:
        text = dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=_plain)
    except ValueError:
        # JSON has no NaN or infinity, and null is what a chart takes for a gap.
        return _json(loads(dumps(value, default=_plain), parse_constant=lambda _: None))
    return utf8(text)


def _plain(value: Any) -> object:
    if isinstance(value, (date, time)):
        return value.isoformat()
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    return list(value) if isinstance(value, Iterable) else str(value)
