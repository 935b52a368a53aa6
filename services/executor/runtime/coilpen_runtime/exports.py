"""Chooses what a run returns from its globals: one value, every variable that converts, or both."""

from __future__ import annotations

from _json import encode_basestring
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType

from .pristine import BUILTINS
from .standins import ConversionError
from .text import clip, utf8
from .values import OverBudgetError, Writer

__builtins__ = BUILTINS

# Code that names no result may not want one at all, so its variables get only what a response can hold inline.
IMPLICIT_BYTES = 1 << 20
MAX_SKIPPED = 200
_SKIPPED_TEXT_BYTES = 240
_SMALL_BYTES = 4096

_NOT_DATA = (
    (type, "is a class"),
    ((FunctionType, BuiltinFunctionType, MethodType), "is a function"),
)


class ExportError(Exception):
    """The result cannot be returned. `error` is what the caller is told."""

    def __init__(self, error: Exception, limit: str | None = None) -> None:
        super().__init__(error)
        self.error = error
        self.limit = limit


class Exports:
    """What a run returns. An empty `result_json` or `variables_json` means that there is none."""

    def __init__(self) -> None:
        self.result_json = b""
        self.variables_json = b""
        self.skipped: list[list[str]] = []
        self.non_finite = False
        self.index_dropped = False

    def add_result(self, namespace: dict[str, object], name: str, budget: int) -> None:
        """Convert the variable called `name`, or raise ExportError."""
        if name not in namespace:
            raise ExportError(NameError(f"return_var names {name!r}, which the code did not define at its top level"))
        writer = Writer(budget)
        try:
            self.result_json = writer.convert(namespace[name])
        except ConversionError as problem:
            error = problem.kind(problem.explain(name))
            error.__cause__ = problem.__cause__
            raise ExportError(error) from None
        except OverBudgetError:
            message = f"{name} takes more than {budget} bytes as JSON: return less, or write it to a file"
            raise ExportError(ValueError(message), "result_size") from None
        self._note_losses(writer)

    def add_variables(self, namespace: dict[str, object], budget: int) -> None:
        """Convert each public variable that can be, and name the rest. Modules are passed over in silence."""
        public = {
            name: value
            for name, value in list(namespace.items())
            if type(name) is str and not name.startswith("_") and not issubclass(type(value), ModuleType)
        }
        members: dict[str, bytes] = {}
        reasons: dict[str, str] = {}
        room = budget - len("{}")
        # Small variables go first, so that one large one cannot crowd them out. The effort spent on large ones that
        # turn out not to fit is bounded too, since there may be any number of them.
        patience = 2 * budget
        for small_only in (True, False):
            for name, value in public.items():
                if name in members or name in reasons:
                    continue
                label = utf8(encode_basestring(name)) + b":"
                allowed = min(room - len(label) - len(","), _SMALL_BYTES if small_only else patience)
                writer = Writer(allowed, may_estimate=True)
                try:
                    members[name] = label + writer.convert(_data(value))
                except ConversionError as problem:
                    reasons[name] = problem.explain(name)
                except (OverBudgetError, MemoryError):
                    pass
                if name in members:
                    room -= len(members[name]) + len(",")
                    self._note_losses(writer)
                elif not small_only:
                    patience -= writer.written

        self.variables_json = b"{%b}" % b",".join([members[name] for name in public if name in members])
        for name in [name for name in public if name not in members][:MAX_SKIPPED]:
            reason = reasons.get(name) or f"{name} is too large for the {budget} bytes that the variables share"
            self.skipped.append([clip(name, _SKIPPED_TEXT_BYTES), clip(reason, _SKIPPED_TEXT_BYTES)])

    def _note_losses(self, writer: Writer) -> None:
        self.non_finite |= writer.non_finite
        self.index_dropped |= writer.index_dropped


def _data(value: object) -> object:
    for kinds, problem in _NOT_DATA:
        if issubclass(type(value), kinds):
            raise ConversionError(TypeError, problem)
    return value
