"""What a pinned check sees, what it cannot run, and which of its endings are verdicts."""

from __future__ import annotations

import json
import os
import py_compile
import zipfile
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path
from textwrap import dedent

import pytest
from harness import Runner

IMPORTS = "import os, shutil, sys; from pathlib import Path; repo = os.environ['GENESIS_MISSION_REPO_PATH']\n"
PLANTED = "print('planted code ran')\n"
EVERY_RULE = ["dynamic_code_execution", "workspace_source_unreadable", "fs_probe", "sensitive_file"]


@pytest.fixture
def repo(tmp_path):
    repo = tmp_path / "repo"
    for name in ("helper.py", "colorsys.py", "sitecustomize.py", "pkg/__init__.py", "space/inner.py", "plain.txt"):
        (repo / name).parent.mkdir(parents=True, exist_ok=True)
        (repo / name).write_text(PLANTED)
    py_compile.compile(str(repo / "helper.py"))
    py_compile.compile(str(repo / "helper.py"), str(repo / "bare.pyc"), "<elsewhere>")
    with zipfile.ZipFile(repo / "bundle.zip", "w") as bundle:
        bundle.writestr("zipped.py", PLANTED)
    (repo / f"native{EXTENSION_SUFFIXES[0]}").write_bytes(b"\x7fELF")
    (repo / "start.pth").write_text(f"import sys; {PLANTED}")
    (repo / "session.txt").write_text(f">>> {PLANTED}")
    (repo / "linked.py").symlink_to(Path(json.__file__).parent.parent / "this.py")
    (repo / "settingsrc").write_text(PLANTED)
    (repo / ".env").write_text("KEY=1")
    return repo


@pytest.fixture
def check(tmp_path, repo):
    (tmp_path / "scratch").mkdir()
    (tmp_path / "site").mkdir()
    (tmp_path / "site/lazy.py").write_text("def work():\n    import colorsys\n")
    (tmp_path / "site/tuned.py").write_text(
        "import os\nif os.path.exists('settingsrc'):\n    exec(open('settingsrc').read())"
    )
    (tmp_path / "site/caching.py").write_text("open('cache', 'w').write('1')\nVALUE = open('cache').read()")
    runner = Runner(tmp_path / "scratch", {"GENESIS_MISSION_REPO_PATH": str(repo)})

    def check(code, libraries=None, context="", zygote="", **fields):
        zygote = f"import sys; sys.path.append({str(tmp_path / 'site')!r})\n{zygote}"
        pins = {"libraries": libraries or {}, "context_json": context}
        return runner(IMPORTS + dedent(code).lstrip("\n"), zygote=zygote, check=pins, **fields)

    return check


def verdict(outcome):
    """The exit code, if nothing in the report takes it away."""
    summary = outcome.summary
    is_void = summary["ending"] in ("syntax", "unprepared") or {"limit", "violations", "inconclusive"} & set(summary)
    return None if is_void else summary["exit_code"]


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("result = object()", 0),
        ("sys.exit()", 0),
        ("sys.exit(255)", 255),
        ("sys.exit(True)", 1),
        ("sys.exit('no')", 1),
        ("assert False", 1),
        ("open(repo + '/absent')", 1),
        ("import ast; ast.parse('x x')", 1),
        ("os._exit(0)", 0),
        ("try:\n    os._exit(3)\nfinally:\n    sys.exit(4)", 3),
        ("import atexit; atexit.register(os._exit, 5)", 5),
        ("sys.exit(256)", None),
        ("sys.exit(-1)", None),
        ("sys.exit(2**40)", None),
        ("os._exit(257)", None),
        ("x x", None),
        ("import absent", None),
        ("raise KeyboardInterrupt", None),
        ("import genesis_sdk.errors as e; raise e.UnavailableError('down')", None),
        ("bytearray(1 << 60)", None),
        ("try:\n    bytearray(1 << 60)\nexcept Exception:\n    sys.exit(0)", None),
        ("try:\n    bytearray(1 << 60)\nexcept Exception:\n    os._exit(1)", None),
        ("try:\n    open(repo + '/.env')\nexcept OSError:\n    os._exit(1)", None),
    ],
)
def test_only_an_ending_of_the_scripts_own_is_a_verdict(check, code, expected):
    outcome = check(code)
    assert verdict(outcome) == expected, outcome.summary
    assert outcome.result_json == outcome.variables_json == ""


@pytest.mark.parametrize(
    "route",
    [
        "sys.path.insert(0, repo); import helper",
        "sys.path.insert(0, repo); import pkg",
        "sys.path.insert(0, repo); import bare",
        "sys.path.insert(0, repo); import space",
        "sys.path.insert(0, repo); import native",
        "sys.path.insert(0, repo); import linked",
        "sys.path.insert(0, repo); import colorsys",
        "sys.path.insert(0, repo); import lazy; lazy.work()",
        "sys.path.insert(0, repo); import site; site.execsitecustomize()",
        "sys.path.insert(0, repo); import pickle; pickle.loads(b'chelper\\nx\\n.')",
        "sys.path.insert(0, repo + '/bundle.zip'); import zipped",
        "os.chdir(repo); sys.path.insert(0, ''); import helper",
        "os.chdir(repo); import tuned",
        "shutil.copy(repo + '/settingsrc', '.'); import tuned",
        "shutil.copy(repo + '/helper.py', '.'); sys.path.insert(0, '.'); import helper",
        "import json; json.__path__.append(repo); import json.helper",
        "import site; site.addsitedir(repo)",
        "import runpy; runpy.run_path(repo + '/plain.txt')",
        "import runpy; runpy.run_path(repo + '/bare.pyc')",
        "import importlib.machinery as m; m.SourceFileLoader('x', repo + '/plain.txt').load_module()",
        "import importlib.machinery as m; m.SourcelessFileLoader('x', repo + '/bare.pyc').load_module()",
        "exec(Path(repo, 'helper.py').read_text())",
        "import marshal, types; types.FunctionType(marshal.loads(Path(repo, 'bare.pyc').read_bytes()[16:]), {})()",
        "import doctest; doctest.testfile(repo + '/session.txt', module_relative=False, report=False, verbose=False)",
        "import timeit; timeit.timeit(Path(repo, 'plain.txt').read_text(), number=1)",
        "import pickle; pickle.loads(b'csys\\nexit\\n(I0\\ntR.')",
        "import ctypes; ctypes.CDLL(str(next(Path(repo).glob('native*'))))",
    ],
)
def test_no_route_runs_unpinned_code_whatever_is_turned_off(check, route):
    outcome = check(f"try:\n    {route}\nexcept Exception:\n    pass", disabled_rules=EVERY_RULE, skip_guards=True)
    assert "planted code ran" not in outcome.stdout.splitlines()
    assert outcome.summary["violations"][0]["rule"] == "dynamic_code_execution"


def test_source_is_data_and_installed_packages_work_as_ever(check):
    outcome = check("""
        import ast, collections, dataclasses, pickle, py_compile, caching
        sys.path.append(repo)
        import colorsys, ctypes, logging, unittest
        for path in Path(repo).glob("h*.py"):
            compile(ast.parse(path.read_text(), str(path)), str(path), "exec")
            py_compile.compile(str(path), "out.pyc", doraise=True)
        Pair = dataclasses.make_dataclass("Pair", ["a"])
        Point = collections.namedtuple("Point", "x")
        print(Pair(caching.VALUE), pickle.loads(pickle.dumps(Point(2))), open(repo + "/helper.py").read(), end="")
    """)
    assert (verdict(outcome), outcome.stdout) == (0, f"Pair(a='1') Point(x=2) {PLANTED}"), outcome.summary


@pytest.mark.parametrize(
    ("code", "rule"),
    [
        ("open(repo + '/new', 'w')", "fs_probe"),
        ("os.remove(repo + '/helper.py')", "fs_probe"),
        ("os.listdir(repo + '/..')", "fs_probe"),
        ("open(repo + '/.env')", "sensitive_file"),
        ("Path('own.py').write_text(''); open('own.py')", "workspace_source_unreadable"),
        ("import nosy", "fs_probe"),
    ],
)
def test_the_other_guards_stay_on_for_the_script_and_its_libraries(check, code, rule):
    outcome = check(code, {"nosy": "open('/etc/hostname')"}, skip_guards=True)
    assert (outcome.summary["died_of_guard"], outcome.summary["violations"][0]["rule"]) == (True, rule)


def test_libraries_come_from_memory_ahead_of_any_file(check):
    libraries = {"helper": "from shared.limits import MOST", "shared.limits": "MOST = 3", "lazy": "MOST = 4"}
    code = "sys.path.insert(0, repo); import helper, lazy; print(helper.MOST, lazy.MOST)"
    outcome = check(code, libraries, zygote="import lazy")
    assert (verdict(outcome), outcome.stdout) == (0, "3 4\n")


def test_a_traceback_shows_a_librarys_lines(check):
    outcome = check("import rules; rules.test()", {"rules": "def test():\n    assert 1 > 2, 'too few'\n"})
    assert verdict(outcome) == 1
    assert "File \"<library rules>\", line 2, in test\n    assert 1 > 2, 'too few'" in outcome.error["traceback"]


@pytest.mark.parametrize("name", ["json", "colorsys", "os.extra", "sys", "genesis", "a-b"])
def test_a_library_cannot_hide_python_or_the_runtime(check, name):
    outcome = check("print('began')", {name: ""})
    assert (outcome.summary["ending"], outcome.stdout) == ("unprepared", "")
    assert repr(name) in outcome.error["message"]


def test_a_library_that_does_not_compile_stops_the_check_before_it_begins(check):
    outcome = check("print('began')", {"broken": "x x"})
    assert (outcome.summary["ending"], outcome.error["type"], outcome.stdout) == ("unprepared", "SyntaxError", "")


def test_the_context_is_immutable_at_every_depth(check):
    context = json.dumps({"blueprint_inputs": {"tables": [{"name": "a"}]}})
    code = """
        import json, operator
        from genesis import REQUIRED_CHECK_CONTEXT as context
        tables = context["blueprint_inputs"]["tables"]
        for target, key in ((context, "x"), (context["blueprint_inputs"], "x"), (tables, 0), (tables[0], "name")):
            try:
                operator.setitem(target, key, 1)
            except TypeError:
                continue
            sys.exit(1)
        print(json.dumps(context, default=dict))
    """
    assert check(code, context=context).stdout == f"{context}\n"


def test_there_is_no_context_without_one_nor_in_a_run(check, run):
    code = "import genesis; print(genesis.REQUIRED_CHECK_CONTEXT)"
    assert check(code).stdout == run(code).stdout == "None\n"


def test_the_usual_packages_load_and_work_with_no_refusal(check, repo):
    (repo / "scores.csv").write_text("score\n1\n2\n")
    outcome = check("""
        os.environ["MPLCONFIGDIR"] = os.getcwd()
        import matplotlib.figure, pandas
        table = pandas.read_csv(repo + "/scores.csv").query("score > 1")
        table.to_pickle("table.pickle")
        figure = matplotlib.figure.Figure()
        figure.subplots().plot(pandas.read_pickle("table.pickle")["score"])
        figure.savefig("chart.png")
    """)
    assert verdict(outcome) == 0, outcome.summary


def test_matplotlib_takes_no_settings_from_the_repository(check, repo):
    (repo / "matplotlibrc").write_text("backend: module://helper")
    outcome = check("os.chdir(repo); import matplotlib")
    assert "matplotlibrc" in outcome.summary["violations"][0]["reason"]


def test_a_pipe_is_no_way_to_feed_a_package_its_settings(check, repo):
    (repo / "settingsrc").unlink()
    os.mkfifo(repo / "settingsrc")
    assert "settingsrc" in check("os.chdir(repo); import tuned").summary["violations"][0]["reason"]
