"""An uncaught exception is reported with the code's frames, within bounds, and with the limit behind it."""

from __future__ import annotations

import errno
import re
import sys
from textwrap import dedent

import pytest
from harness import Runner

from coilpen_runtime.text import clip

LIMIT_MEMORY = """
    import resource
    with open("/proc/self/statm") as statm:
        cap = int(statm.read().split()[0]) * resource.getpagesize() + (48 << 20)
    resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
"""


def files_in(traceback: str) -> list[str]:
    return [path.rpartition("/")[2] for path in re.findall(r'File "([^"]+)"', traceback)]


def test_a_chain_shows_the_code_and_its_libraries_only(run: Runner) -> None:
    outcome = run("""
        import genesis, json
        try:
            try:
                genesis.sanitize_path(1)
            except TypeError:
                json.loads("{")
        except ValueError as error:
            raise KeyError("wrapped") from error
    """)
    text = outcome.error["traceback"]
    assert (outcome.summary["ending"], outcome.summary["exit_code"], outcome.error["type"]) == ("raised", 1, "KeyError")
    assert files_in(text).count("<code>") == 3
    assert "decoder.py" in files_in(text)
    assert '    json.loads("{")\n' in text
    assert "coilpen_runtime" not in text
    assert "genesis/" not in text
    assert "\x1b" not in text


if sys.version_info >= (3, 11):

    def test_a_group_is_cleaned_and_searched(run: Runner) -> None:
        outcome = run("""
            import genesis
            try:
                genesis.sanitize_path(1)
            except TypeError as error:
                member = error
            raise ExceptionGroup("both", [member, MemoryError()])
        """)
        assert "genesis.sanitize_path(1)" in outcome.error["traceback"]
        assert "genesis/" not in outcome.error["traceback"]
        assert outcome.summary["limit"] == "memory"


def test_lines_are_numbered_as_the_compiler_numbers_them(run: Runner) -> None:
    text = run("a = '\f\u2028\x85'\r\nb = 2\rc = a / b").error["traceback"]
    assert "line 3, in <module>\n    c = a / b\n" in text


def test_a_broken_str_is_survived(run: Runner) -> None:
    error = run("class Odd(BaseException):\n def __str__(self): raise SystemExit\nraise Odd").error
    assert (error["type"], error["message"]) == ("Odd", "<exception str() failed>")
    assert "raise Odd" in error["traceback"]


def test_long_text_keeps_its_head_and_tail(run: Runner) -> None:
    error = run("raise ValueError('head' + 'é' * 10**6 + 'tail')").error
    assert len(error["message"].encode()) <= 16 * 1024
    assert len(error["traceback"].encode()) <= 64 * 1024
    assert re.fullmatch("head.*truncated.*tail", error["message"], re.DOTALL)
    assert re.fullmatch("Traceback.*truncated.*tail\n", error["traceback"], re.DOTALL)


def test_clipped_text_has_no_lone_surrogates() -> None:
    assert clip("a\ud800b\udc00", 100) == "a\ufffdb\ufffd"


@pytest.mark.parametrize("limit", [1000, 8000])
def test_runaway_recursion_is_an_ordinary_exception(run: Runner, limit: int) -> None:
    outcome = run(f"import sys; sys.setrecursionlimit({limit})\ndef f(): f()\nf()")
    assert outcome.error["type"] == "RecursionError"
    assert set(files_in(outcome.error["traceback"])) == {"<code>"}
    assert "limit" not in outcome.summary


@pytest.mark.parametrize("piece", ["bytearray(1 << 20)", "[1.5]"])
def test_running_out_of_memory_is_reported_while_it_is_still_held(run: Runner, piece: str) -> None:
    code = f"log = open('log', 'w'); log.write('kept')\nheld = None\nwhile True: held = (held, {piece})"
    outcome = run(code, zygote=LIMIT_MEMORY)
    assert (outcome.error["type"], outcome.summary["limit"]) == ("MemoryError", "memory")
    assert (run.folder / "log").read_text() == "kept"


def test_running_out_of_descriptors_still_gives_a_traceback(run: Runner) -> None:
    zygote = "import resource; resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32))"
    outcome = run("held = []\nwhile True: held.append(open('f', 'w'))", zygote=zygote)
    assert (outcome.summary["limit"], outcome.summary["errno"]) == ("open_files", errno.EMFILE)
    assert "line 2, in <module>\n    while True: held.append" in outcome.error["traceback"]


def test_a_file_over_the_size_limit_is_recognised(run: Runner) -> None:
    zygote = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))"
    outcome = run("with open('f', 'wb') as f: f.write(bytes(2 << 20))", zygote=zygote)
    assert (outcome.summary["limit"], outcome.summary["errno"]) == ("file_size", errno.EFBIG)


@pytest.mark.parametrize(
    ("raised", "handler", "limit", "number"),
    [
        ("OSError(errno.ENOSPC, 'full')", "raise", "disk", errno.ENOSPC),
        ("OSError(errno.EDQUOT, 'full')", "raise ValueError from error", "disk", errno.EDQUOT),
        ("OSError(errno.ENOMEM, 'none')", "raise ValueError(error)", "memory", errno.ENOMEM),
        ("ImportError('x.so: failed to map segment from shared object')", "raise", "memory", None),
        ('RuntimeError("can\'t start new thread")', "raise", "tasks", None),
        ("OSError(errno.EPERM, 'no')", "raise", None, errno.EPERM),
        ("MemoryError()", "misspelt", None, None),
        ("MemoryError()", "raise ValueError from None", None, None),
        ("ValueError('Cannot allocate memory')", "raise", None, None),
        ("__import__('ssl').SSLError(1, 'handshake')", "raise", None, None),
    ],
)
def test_a_limit_is_named_only_when_it_is_the_cause(
    run: Runner, raised: str, handler: str, limit: str | None, number: int | None
) -> None:
    code = dedent(f"""
        import errno
        try:
            raise {raised}
        except Exception as error:
            {handler}
    """)
    summary = run(code).summary
    assert (summary["ending"], summary.get("limit"), summary.get("errno")) == ("raised", limit, number)
