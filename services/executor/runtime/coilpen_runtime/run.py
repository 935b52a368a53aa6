"""Runs one piece of code as `__main__`, in a process that is confined already and is used for nothing else."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from linecache import cache
from sys import getrecursionlimit, setprofile, setrecursionlimit, settrace
from types import CodeType
from typing import NamedTuple

from . import guards, pinned, shutdown, source
from .causes import diagnose
from .exports import IMPLICIT_BYTES, ExportError, Exports
from .namespace import bind_modules, bind_variables, identifier, new_main
from .pristine import BUILTINS
from .text import clip, message_of
from .tracebacks import MESSAGE_BYTES, describe
from .values import FRAMES_NEEDED

__builtins__ = BUILTINS

_LINE_BYTES = 1024
_EXIT_CODES = range(-(2**31), 2**31)

# Address space that is given back when the code ends, so that there is room to report that it used up all the rest.
# The pages are never touched, so they take no memory.
_reserve = [bytes(16 << 20)]


class Job(NamedTuple):
    """What to run. An empty `variables_json` or `return_var` means none."""

    code: str
    variables_json: str
    return_var: str
    libraries: list[str]
    all_variables: bool
    preloaded_names: list[str]
    result_bytes: int
    """The most that the result and the variables may take together, as JSON."""
    skip_guards: bool = False
    disabled_rules: Sequence[str] = ()
    check: pinned.Check | None = None


class Report(NamedTuple):
    """What came of a job. An empty `result_json` or `variables_json` means none.

    `summary` always has `ending` (completed, raised, exited, export_failed, syntax or unprepared), `exit_code`,
    `skipped` and `non_finite`. With the last two endings, none of the code has run. Unless the job completed it has
    `error`, and may have `limit` and `errno`. After a syntax error it has `line` and `text`. It has `index_dropped`
    only when that is true. If a guard refused anything it has `violations` and `died_of_guard`. A check
    has no result, and has `inconclusive` if its exit code says nothing of what it checks.
    """

    summary: dict[str, object]
    result_json: bytes
    variables_json: bytes


def run(job: Job, about_to_start: Callable[[], object], leave: Callable[[Report], object]) -> Report:
    """Run the job, and wind up after it. Never raises. Call it once in a process.

    `leave` delivers a report and ends the process at once, for a check that calls `os._exit`.
    """
    namespace: dict[str, object] = {}
    started = False
    try:
        main = new_main()
        namespace = vars(main)
        sys.modules["__main__"] = main
        sys.argv = [source.FILENAME]
        shutdown.disown_exit_handlers()
        source.register(job.code)
        try:
            program = source.compiled(job.code)
        except Exception as error:  # Null bytes and too deep a nesting are refused with other types than SyntaxError.
            report = _syntax_failure(error, job)
        else:
            return_var = identifier(job.return_var)
            _prepare(job, namespace)
            if job.check:
                pinned.begin(job.check, job.disabled_rules, lambda end: leave(_with_guards(_verdict(end, job), job)))
            about_to_start()
            started = True
            report = _run_check(job, program, namespace) if job.check else _run(job, program, return_var, namespace)
    except BaseException as error:
        if started:
            # The code's signal handlers and threads can raise, or take the last of the memory, at any point.
            report = _OUT_OF_MEMORY if isinstance(error, MemoryError) else _failure("raised", 1, error, job)
            if job.check:
                report.summary["inconclusive"] = "the runtime failed as it wound the script up"
        else:
            report = _failure("unprepared", 1, error, job)
    try:
        if report.summary["ending"] == "completed":
            shutdown.finish(namespace)
        else:
            shutdown.finish_without_waiting(namespace)
    except BaseException:
        pass  # As in CPython, nothing that goes wrong this late changes the outcome.
    return _with_guards(report, job)


def _with_guards(report: Report, job: Job) -> Report:
    try:
        if guards.active is not None:
            report.summary.update(guards.active.summary(job.code))
        if job.check:
            report.summary.update(pinned.unheard())
    except MemoryError:
        # The outcome matters more than the list, except that a check's depends on it.
        return _OUT_OF_MEMORY if job.check else report
    return report


def rehearse(code: str) -> None:
    """Take trusted code down a run's path, to warm a zygote. Leaves no trace, and raises if the code fails."""
    job = Job(code, "{}", "", [], all_variables=True, preloaded_names=[], result_bytes=IMPLICIT_BYTES)
    namespace = vars(new_main())
    try:
        source.register(code)
        program = source.compiled(code)
        _prepare(job, namespace)
        guards.active = None  # There is no workspace yet.
        exec(program, namespace)
        _export(job, "", namespace)
    except ExportError as failed:
        raise failed.error from None
    finally:
        cache.pop(source.FILENAME, None)
        namespace.clear()


def _run(job: Job, program: CodeType, return_var: str, namespace: dict[str, object]) -> Report:
    try:
        _execute(program, namespace)
    except SystemExit as request:
        failure = _exit_failure(request, job)
        if failure is not None:
            return failure
    except BaseException as error:
        return _failure("raised", 1, error, job)
    # Only after a success, when a thread may yet add to the result. After a failure it may be waiting for work that
    # will never come, and the timeout would hide the error.
    shutdown.join_threads()

    try:
        return _export(job, return_var, namespace)
    except ExportError as failed:
        failure = _failure("export_failed", 0, failed.error, job)
        if failed.limit:
            failure.summary["limit"] = failed.limit
        return failure
    except BaseException as error:
        return _failure("export_failed", 0, error, job)


def _run_check(job: Job, program: CodeType, namespace: dict[str, object]) -> Report:
    try:
        _execute(program, namespace)
    except BaseException as ending:
        report = _verdict(ending, job)
    else:
        report = Report(_summary("completed", 0), b"", b"")
    if report.summary["ending"] == "completed":
        shutdown.join_threads()
    return report


def _verdict(ending: BaseException, job: Job) -> Report:
    # First, since it reads the frames that describing removes.
    doubts = pinned.doubts(ending)
    if not isinstance(ending, SystemExit):
        report = _failure("raised", 1, ending, job)
    elif doubts:
        report = _failure("exited", 1, ending, job)
    else:
        report = _exit_failure(ending, job) or Report(_summary("completed", 0), b"", b"")
    report.summary.update(doubts)
    return report


def _prepare(job: Job, namespace: dict[str, object]) -> None:
    bind_variables(namespace, job.variables_json)
    bind_modules(namespace, job.libraries, job.preloaded_names)
    if not job.skip_guards:
        guards.active = guards.Guards(job.disabled_rules)


def _execute(program: CodeType, namespace: dict[str, object]) -> None:
    try:
        exec(program, namespace)
    finally:
        # Only built-in calls: the code may have left no room for another frame, in memory or under its recursion limit.
        _reserve.clear()
        settrace(None)
        setprofile(None)
        if getrecursionlimit() < FRAMES_NEEDED:
            setrecursionlimit(FRAMES_NEEDED)


def _export(job: Job, return_var: str, namespace: dict[str, object]) -> Report:
    exports = Exports()
    if return_var or "result" in namespace:
        exports.add_result(namespace, return_var or "result", job.result_bytes)
    if job.all_variables:
        exports.add_variables(namespace, job.result_bytes - len(exports.result_json))
    elif not exports.result_json:
        exports.add_variables(namespace, min(job.result_bytes, IMPLICIT_BYTES))
    summary = _summary("completed", 0, skipped=exports.skipped, non_finite=exports.non_finite)
    if exports.index_dropped:
        summary["index_dropped"] = True
    return Report(summary, exports.result_json, exports.variables_json)


def _summary(ending: str, exit_code: int, **members: object) -> dict[str, object]:
    return {"ending": ending, "exit_code": exit_code, "skipped": [], "non_finite": False, **members}


def _failure(ending: str, exit_code: int, error: BaseException, job: Job) -> Report:
    _reserve.clear()
    try:
        # The code may have cleared the line cache.
        source.register(job.code)
        if ending == "raised" and guards.active is not None:
            guards.active.examine(error)
        # Diagnosis reads the frames that describing removes.
        summary = _summary(ending, exit_code, **diagnose(error), error=describe(error))
    except MemoryError:
        return _OUT_OF_MEMORY_UNPREPARED if ending == "unprepared" else _OUT_OF_MEMORY
    except BaseException:
        # The exception's class has broken even the attributes that every exception has.
        summary = _summary(ending, exit_code, error=describe(RuntimeError("an exception could not be described")))
    return Report(summary, b"", b"")


def _exit_failure(request: SystemExit, job: Job) -> Report | None:
    """Return None for a clean end."""
    code = request.code
    if code is None:
        return None
    if isinstance(code, int):
        number = int.__int__(code)
        # CPython ends with 255 when the number does not fit the system's type.
        return _failure("exited", number if number in _EXIT_CODES else 255, request, job) if number else None
    try:  # noqa: SIM105 - `suppress` is Python code, which patched builtins would reach
        sys.stderr.write(message_of(code) + "\n")
    except Exception:
        pass  # The code has closed or replaced the stream. The summary has the message too.
    return _failure("exited", 1, request, job)


def _syntax_failure(error: Exception, job: Job) -> Report:
    lines = source.lines_of(job.code)
    number = getattr(error, "lineno", None) or next((n for n, line in enumerate(lines, 1) if "\0" in line), 0)
    text = lines[number - 1] if 0 < number <= len(lines) else ""
    if isinstance(error, SyntaxError) and text and not error.text:
        # Errors found after parsing come without their line, which the compiler looks for in a file.
        error.text = text
    described = describe(error)
    if isinstance(error, SyntaxError):
        # `str` appends the location, which the summary gives apart.
        described["message"] = clip(error.msg, MESSAGE_BYTES)
    summary = _summary("syntax", 1, error=described, line=number, text=clip(text.rstrip("\n"), _LINE_BYTES))
    return Report(summary, b"", b"")


# Made in advance, for when there is no memory to make it.
_OUT_OF_MEMORY = Report(
    _summary("raised", 1, limit="memory", error={"type": "MemoryError", "message": "", "traceback": "MemoryError\n"}),
    b"",
    b"",
)
_OUT_OF_MEMORY_UNPREPARED = Report({**_OUT_OF_MEMORY.summary, "ending": "unprepared"}, b"", b"")
