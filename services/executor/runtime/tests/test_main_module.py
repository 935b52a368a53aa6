"""Code finds itself in the `__main__` that CPython would give a script."""

from __future__ import annotations

import errno

import pytest
from harness import Runner


def test_a_plain_run_reports_its_result_and_nothing_else(run: Runner) -> None:
    outcome = run("print('héllo'); result = {'n': 1 + 1}")
    assert outcome.summary == {"ending": "completed", "exit_code": 0, "skipped": [], "non_finite": False}
    assert (outcome.result_json, outcome.variables_json) == ('{"n":2}', "")
    assert (outcome.stdout, outcome.stderr) == ("héllo\n", "")


def test_introspection_finds_the_module_and_its_source(run: Runner) -> None:
    outcome = run("""
        import argparse, dataclasses, inspect, linecache, pickle, sys, typing
        @dataclasses.dataclass
        class Node:
            next: "typing.Optional[Node]" = None
        def twice(n: int): return 2 * n
        linecache.checkcache()
        assert pickle.loads(pickle.dumps(Node(Node()))) == Node(Node())
        assert typing.get_type_hints(Node) == {"next": typing.Optional[Node]}
        assert twice.__annotations__ == {"n": int}
        assert "class Node:" in inspect.getsource(Node)
        assert callable(help)
        result = [__name__, sys.argv, inspect.getsource(twice), vars(argparse.ArgumentParser().parse_args())]
    """)
    assert outcome.result == ["__main__", ["<code>"], "def twice(n: int): return 2 * n\n", {}]


def test_doctest_and_unittest_find_their_tests(run: Runner) -> None:
    outcome = run("""
        import doctest, unittest
        def one():
            '''
            >>> one()
            1
            '''
            return 1
        class Case(unittest.TestCase):
            def test_one(self): self.assertEqual(one(), 1)
        result = doctest.testmod().attempted
        unittest.main()
    """)
    assert outcome.result == 1
    assert "Ran 1 test" in outcome.stderr


def test_a_coding_line_means_nothing(run: Runner) -> None:
    assert run("# coding: utf-7\nresult = 'é' # +AAo-result = 2").result == "é"


def test_variables_arrive_exact_and_leave_the_digit_limit_in_place(run: Runner) -> None:
    digits = "7" * 5000
    outcome = run(
        "import sys; print(sys.get_int_max_str_digits()); result = [n, \u00b5]",
        variables_json=f'{{"n": {digits}, "\u00b5": 0.1}}',
    )
    assert (outcome.result_json, outcome.stdout) == (f"[{digits},0.1]", "4300\n")


@pytest.mark.parametrize(
    ("variables_json", "words"),
    [
        ('{"__builtins__": {}}', "'__builtins__' is reserved"),
        ("[1]", "JSON object"),
        pytest.param('{"deep": ' + "[" * 10**6 + "]" * 10**6 + "}", "while decoding a JSON array", id="deep"),
    ],
)
def test_bad_variables_stop_the_code_from_starting(run: Runner, variables_json: str, words: str) -> None:
    outcome = run("print('started')", variables_json=variables_json)
    assert (outcome.summary["ending"], outcome.stdout) == ("unprepared", "")
    assert words in outcome.error["message"]


def test_libraries_and_preloaded_names_are_bound(run: Runner) -> None:
    outcome = run(
        "result = [xml.dom.__name__, math.floor(1.5), re, 'absent' in dir()]",
        libraries=["xml.dom"],
        preloaded_names=["math", "re", "absent"],
        variables_json='{"re": "mine"}',
    )
    assert outcome.result == ["xml.dom", 1, "mine", False]


def test_a_missing_library_is_reported_without_frames(run: Runner) -> None:
    outcome = run("result = 1", libraries=["absent.part"])
    assert outcome.summary["ending"] == "unprepared"
    assert outcome.error["traceback"] == "ModuleNotFoundError: No module named 'absent'\n"


@pytest.mark.parametrize("field", ["libraries", "preloaded_names"])
@pytest.mark.parametrize(
    ("body", "kind", "limit", "number"),
    [
        ("raise SystemExit(0)", "SystemExit", None, None),
        ("raise MemoryError", "MemoryError", "memory", None),
        (f"raise OSError({errno.EMFILE}, 'none left')", "OSError", "open_files", errno.EMFILE),
    ],
)
def test_a_library_that_fails_to_import_stops_the_code_from_starting(
    run: Runner, field: str, body: str, kind: str, limit: str | None, number: int | None
) -> None:
    (run.folder / "brittle.py").write_text(body)
    outcome = run("print('started')", zygote="import sys; sys.path.append('.')", **{field: ["brittle"]})
    assert (outcome.summary["ending"], outcome.error["type"], outcome.stdout) == ("unprepared", kind, "")
    assert (outcome.summary.get("limit"), outcome.summary.get("errno")) == (limit, number)


@pytest.mark.parametrize("call", ["sys.exit()", "sys.exit(0)", "sys.exit(False)", "exit()", "quit(0)"])
def test_a_clean_exit_returns_the_result(run: Runner, call: str) -> None:
    assert run(f"import sys\nresult = 'early'\n{call}\nresult = 'late'").result == "early"


@pytest.mark.parametrize(
    ("argument", "code", "stderr"), [("3", 3, ""), ("-1", -1, ""), ("2**70", 255, ""), ("'no rows'", 1, "no rows\n")]
)
def test_any_other_exit_is_a_failure(run: Runner, argument: str, code: int, stderr: str) -> None:
    outcome = run(f"import sys; result = 1; sys.exit({argument})")
    assert (outcome.summary["ending"], outcome.summary["exit_code"]) == ("exited", code)
    assert (outcome.error["type"], outcome.stderr, outcome.result_json) == ("SystemExit", stderr, "")


@pytest.mark.parametrize("line", ["x = (", "return 1", "x = '\0'"])
def test_a_syntax_error_gives_its_line(run: Runner, line: str) -> None:
    outcome = run(f"print('started')\n{line}")
    assert (outcome.summary["ending"], outcome.summary["line"], outcome.summary["text"]) == ("syntax", 2, line)
    assert outcome.stdout == ""


def test_the_message_of_a_syntax_error_leaves_out_the_location(run: Runner) -> None:
    error = run("return 1").error
    assert error["message"] == "'return' outside function"
    assert 'File "<code>", line 1' in error["traceback"]


def test_a_syntax_error_raised_by_the_code_is_an_ordinary_exception(run: Runner) -> None:
    assert run("import ast; ast.parse('(')").summary["ending"] == "raised"


def test_a_rehearsal_leaves_no_trace(run: Runner) -> None:
    zygote = """
        import atexit, linecache, sys, threading
        from coilpen_runtime.run import rehearse
        atexit.register(print, "handler ran")
        state = lambda: (sys.modules["__main__"], sys.argv[:], sys.getrecursionlimit(), threading._SHUTTING_DOWN)
        before = state()
        rehearse("warm = result = [1]")
        for bad, kind in [("1 / 0", ZeroDivisionError), ("result = object()", TypeError)]:
            try:
                rehearse(bad)
            except kind:
                print("raised")
        assert state() == before and "<code>" not in linecache.cache
    """
    outcome = run("result = 'warm' in dir()", zygote=zygote)
    assert (outcome.result, outcome.stdout) == (False, "raised\nraised\n")


def test_a_successful_run_imports_nothing(run: Runner) -> None:
    zygote = "import sys; sys.addaudithook(lambda event, args: event == 'import' and print(args[0]))"
    outcome = run("result = {'a': [b'x', {1}, 'é', n]}", variables_json='{"n": 1}', all_variables=True, zygote=zygote)
    assert (outcome.summary["ending"], outcome.stdout) == ("completed", "")
