"""The guards of the run in this process: which rules are on, and what they have refused.

Guards explain, and the kernel contains. `interception` brings calls to `checks`, which rules on them.
"""

from __future__ import annotations

from collections.abc import Collection
from errno import EACCES, ENOENT, EROFS
from typing import NamedTuple

from . import callers, places, refusals
from .causes import chain_of
from .pristine import BUILTINS
from .refusals import Refusal
from .source import FILENAME, lines_of
from .text import clip

__builtins__ = BUILTINS

_MOST_VIOLATIONS = 16
_TEXT_BYTES = 1024


class Violation(NamedTuple):
    """One refusal. `line` is 0 in a thread that is running none of the submitted code."""

    rule: str
    reason: str
    advice: str
    line: int


class Guards:
    """What the checks know about one run."""

    __slots__ = ("_disabled", "_fatal", "_violations", "generated", "roots")

    def __init__(self, disabled_rules: Collection[str], mission: str = "") -> None:
        self.roots = places.Roots(mission)
        self.generated: set[str] = set()
        """The source files that libraries have written for their own use."""
        self._disabled = disabled_rules
        self._violations: list[Violation] = []
        self._fatal: Violation | None = None

    def refuse(self, refusal: Refusal, subject: object, *, importing: bool = False) -> None:
        """Record a violation and raise it, unless its rule is off."""
        if refusal.rule in self._disabled:
            return
        violation = _violation(refusal, subject, callers.line_in_the_code())
        is_new = violation not in self._violations and len(self._violations) < _MOST_VIOLATIONS
        if is_new and not callers.caller().fetches_a_traceback_line():
            self._violations.append(violation)
        message = f"{violation.reason}. {violation.advice}"
        error = ImportError(message) if importing else PermissionError(EACCES, message)
        vars(error)["_violation"] = violation
        raise error

    def examine(self, uncaught: BaseException) -> None:
        """Note whether the code died of a guard, or of a path outside the roots that a library was left to try."""
        for error in chain_of(uncaught):
            violation = vars(error).get("_violation") or self._refused_by_the_kernel(error)
            if type(violation) is Violation:
                if violation in self._violations:
                    self._violations.remove(violation)
                self._fatal = violation._replace(line=violation.line or _last_line(error) or _last_line(uncaught))
                return

    def summary(self, code: str) -> dict[str, object]:
        """Return the `violations` and `died_of_guard` members of a summary, where there are any."""
        if self._fatal is None and not self._violations:
            return {}
        lines = dict(enumerate(lines_of(code), 1))
        violations = [self._fatal, *self._violations] if self._fatal else self._violations
        listed = [
            {**violation._asdict(), "text": clip(lines.get(violation.line, "").strip(), _TEXT_BYTES)}
            for violation in violations[:_MOST_VIOLATIONS]
        ]
        return {"violations": listed, "died_of_guard": self._fatal is not None}

    def _refused_by_the_kernel(self, error: BaseException) -> Violation | None:
        if not isinstance(error, OSError) or error.errno not in (ENOENT, EACCES, EROFS):
            return None
        if refusals.OUTSIDE.rule in self._disabled:
            return None
        barred = (places.OUTSIDE, places.READ_ONLY) if error.errno == EROFS else (places.OUTSIDE,)
        for path in map(places.absolute, (error.filename, error.filename2)):
            place = self.roots.locate(path) if path else None
            if place is not None and place.zone in barred:
                return _violation(refusals.OUTSIDE, path, 0)
        return None


active: Guards | None = None
"""None in a zygote, and in a run without guards. Every intercepted call then goes straight through."""


def _violation(refusal: Refusal, subject: object, line: int) -> Violation:
    return Violation(refusal.rule, clip(refusal.reason.format(subject), _TEXT_BYTES), refusal.advice, line)


def _last_line(error: BaseException) -> int:
    line, entry = 0, error.__traceback__
    while entry is not None:
        if entry.tb_frame.f_code.co_filename == FILENAME:
            line = entry.tb_lineno or 0
        entry = entry.tb_next
    return line
