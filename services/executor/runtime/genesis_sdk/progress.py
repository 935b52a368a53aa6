"""Reports of how far the code has come. They are streamed as they are made, and listed in `progress_events`."""

from __future__ import annotations

import os
import warnings
from collections.abc import Mapping
from typing import Any

from ._transport import Transport
from ._values import plain, to_json

# Even if every character of the text is escaped, a report stays within the API's 64 KiB.
_MESSAGE_CHARACTERS = 4000
_STEP_CHARACTERS = 256
_DATA_BYTES = 32 << 10


class Progress:
    """Any further keyword goes into the event's data. Each call returns whether its report was recorded.

    A report is not worth a failed run, so one that is over a limit is cut or dropped, with a warning.
    """

    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self._warned: set[str] = set()

    def message(self, message: object = "", step: object = None, **data: Any) -> bool:
        """Say something to whoever is watching."""
        return self._report("message", step, data.pop("text", message), data)

    def update(self, *words_and_numbers: Any, step: object = None, message: object = None, **data: Any) -> bool:
        """Say how far a step has come, as in `update("load", 3, 10)` or `update("load", "Nearly", percent=90)`.

        Of the positional arguments, the first text is the step and the next the message. Two numbers are `current`
        and `total`, and one alone is `current` if `total` is given and otherwise `percent`.
        """
        words, numbers = [], []
        for argument in map(_plain_or_text, words_and_numbers):
            if isinstance(argument, dict):
                data = {**argument, **data}
            elif isinstance(argument, (int, float)):
                numbers.append(argument)
            elif argument is not None:
                words.append(str(argument))
        if len(numbers) > 2:
            data["values"] = numbers
        else:
            data.update(zip(("current", "total") if len(numbers) == 2 or "total" in data else ("percent",), numbers))
        if step is None and words:
            step = words.pop(0)
        return self._report("update", step, " ".join(words if message is None else [*words, str(message)]), data)

    def complete(self, step: object = None, message: object = "", **data: Any) -> bool:
        """Say that a step is done."""
        return self._report("complete", step, message, data)

    def fail(self, step: object = None, message: object = "", **data: Any) -> bool:
        """Say that a step has failed. It raises nothing, and the run goes on. Either argument may be an exception."""
        if isinstance(step, BaseException):
            step, message = message, step
        return self._report("fail", step, message or data.pop("error", ""), data)

    def artifact(self, path: object, message: object = "", step: object = None, **data: Any) -> bool:
        """Point to an artifact, by its path or by what its write returned."""
        if isinstance(path, Mapping):
            path = path.get("path")
        return self._report("artifact", step, message, {"path": path, **data})

    def _report(self, kind: str, step: object, message: object, data: dict[str, Any]) -> bool:
        if isinstance(data.get("data"), Mapping):
            data = {**data.pop("data"), **data}
        if isinstance(message, Mapping):
            data, message = {**message, **data}, ""
        if isinstance(step, Mapping):
            data, step = {**step, **data}, None
        data = {str(name): _plain_or_text(value) for name, value in data.items()}
        if len(to_json(data)) > _DATA_BYTES:
            self._warn(f"the data of a progress report is over {_DATA_BYTES >> 10} KiB, so it was left out")
            data = {}
        report = {
            "type": kind,
            "step": self._clipped(step, _STEP_CHARACTERS),
            "message": self._clipped(message, _MESSAGE_CHARACTERS),
            "data": data or None,
        }
        answer = self._transport.post("progress", report)
        if answer.get("warning"):
            self._warn(answer["warning"])
        return bool(answer["recorded"])

    def _clipped(self, value: object, most: int) -> str:
        text = "" if value is None else _text(value)
        if len(text) > most:
            # Not in the middle of a secret, whose first half would no longer be recognised and masked.
            for name, secret in os.environ.items():
                start = text.find(secret, max(most - len(secret) + 1, 0)) if name.startswith("SECRET_") else -1
                most = start if 0 <= start < most else most
            self._warn("the text of a progress report was too long, so it was cut")
        return text[:most].encode(errors="replace").decode()

    def _warn(self, text: str) -> None:
        if text not in self._warned:
            self._warned.add(text)
            warnings.warn(text, RuntimeWarning, stacklevel=4)


def _text(value: object) -> str:
    return f"{type(value).__name__}: {value}" if isinstance(value, BaseException) else str(value)


def _plain_or_text(value: object) -> Any:
    try:
        return plain(value)
    except (TypeError, ValueError, RecursionError):
        return _text(value)
