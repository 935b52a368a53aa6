"""What the guards refuse, what they leave alone, and how a refusal is reported. `outside` is the test's own folder."""

from __future__ import annotations

import py_compile
import sys
import zipfile
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path
from textwrap import dedent

import pytest
from harness import Outcome, Runner

SOURCE, CODE, SENSITIVE = "workspace_source_unreadable", "dynamic_code_execution", "sensitive_file"
OUTSIDE, DESCRIPTOR = "fs_probe", "descriptor_access"

IMPORTS = "import glob, io, os, shutil, sys, tempfile, library; from pathlib import Path; result = None\n"
LIBRARY = """
import os, sys, tempfile

def probe(path):
    try:
        open(path)
    except FileNotFoundError:
        return "absent"

def read(path, dir_fd=None):
    return os.read(os.open(path, os.O_RDONLY, dir_fd=dir_fd), 100).decode()

def folder(path):
    return os.open(path, os.O_RDONLY)

def generate():
    sys.path.append(tempfile.mkdtemp())
    with open(sys.path[-1] + "/generated.py", "w") as file:
        file.write("x = 5")
    import generated
    return generated.x
"""
FILES = {
    "scratch/data.csv": "a\n1\n",
    "scratch/tool.py": "x = 1\n",
    "scratch/.env": "A=1\n",
    "scratch/server.pem": "-----BEGIN PRIVATE KEY-----\n",
    "scratch/authority.pem": "-----BEGIN CERTIFICATE-----\n",
    "scratch/package/part.py": "",
    f"scratch/native{EXTENSION_SUFFIXES[0]}": "",
    "git/repo/.git/config": "",
    "git/repo/.env": "",
    "git/repo/main.py": "",
    "home/.netrc": "machine",
    "outside/file.txt": "text",
    "packages/library.py": LIBRARY,
}


class Workspace:
    """Runs code from line 2 on, beside one file of each kind."""

    def __init__(self, top: Path) -> None:
        for name, text in FILES.items():
            (top / name).parent.mkdir(parents=True, exist_ok=True)
            (top / name).write_text(text)
        scratch = top / "scratch"
        py_compile.compile(str(scratch / "tool.py"), str(scratch / "compiled.pyc"))
        with zipfile.ZipFile(scratch / "bundle.zip", "w") as bundle:
            bundle.writestr("zipped.py", "x = 1")
        (scratch / "exit").symlink_to(top / "outside")
        self._runner = Runner(scratch, {"BOT_GIT_PATH": str(top / "git"), "HOME": str(top / "home")})
        self._zygote = f"import sys; sys.path.append({str(top / 'packages')!r})"

    def __call__(self, code: str, **fields: object) -> Outcome:
        return self._runner(IMPORTS + dedent(code).lstrip("\n"), zygote=self._zygote, **fields)


@pytest.fixture
def workspace(tmp_path: Path) -> Workspace:
    # Neither a link nor a protected name above the roots may matter.
    (tmp_path / ".git").mkdir()
    (tmp_path / "link").symlink_to(".git")
    return Workspace(tmp_path / "link")


def violations(outcome: Outcome) -> list[tuple[str, int]]:
    return [(violation["rule"], violation["line"]) for violation in outcome.summary.get("violations", [])]


REFUSED = {
    SOURCE: """
        open("tool.py")
        open(file=b"tool.py", mode="a+")
        Path("package/../tool.py").read_bytes()
        io.FileIO("tool.py")
        io.open_code(os.path.abspath("tool.py"))
        import codecs; codecs.open("tool.py")
        import tokenize; tokenize.open("tool.py")
        os.symlink("tool.py", "tool.txt"); open("tool.txt")
        os.link("tool.py", "tool.txt")
        shutil.copy("tool.py", "tool.txt")
        open(shutil.copy("tool.py", Path.home()))
        open("tool.py", opener=lambda path, flags: os.open(path, flags))
        open(os.path.dirname(library.__file__) + "/../scratch/tool.py")
    """,
    CODE: """
        sys.path.insert(0, "."); import tool
        sys.path.insert(0, ""); import compiled
        sys.path.append(os.getcwd()); import package.part
        sys.path.append("."); import native
        sys.path.append("bundle.zip"); import zipped
        shutil.copy("tool.py", Path.home()); sys.path.append(str(Path.home())); import tool
        import runpy; runpy.run_path("data.csv")
        from importlib.machinery import SourceFileLoader; SourceFileLoader("m", "data.csv").get_code("m")
    """,
    SENSITIVE: """
        import pandas; pandas.read_csv(".env")
        import numpy; numpy.fromfile(".env")
        open("server.pem")
        os.rename(".env", "plain.txt")
        os.symlink("data.csv", ".env.local"); open(".env.local")
        open("../git/repo/.git/config")
        os.chdir("../git/repo/.git"); open("config")
        library.read("config", dir_fd=library.folder("../git/repo/.git"))
    """,
    OUTSIDE: """
        open("../outside/file.txt")
        open("exit/new.txt", "w")
        open(os.getcwd() + "-other", "w")
        open(library.__file__, "a")
        Path("exit/file.txt").read_text()
        Path("exit/new.txt").touch()
        list(Path("exit").iterdir())
        os.listdir(b"..")
        os.scandir(path="exit")
        os.chdir("..")
        os.makedirs("exit/a/b")
        os.remove("exit/file.txt")
        os.remove("../outside/file.txt", dir_fd=library.folder("."))
        os.rename("data.csv", "exit/data.csv")
        os.replace("exit/file.txt", "file.txt")
        os.link("exit/file.txt", "file.txt")
        os.symlink("../../outside", "package/way")
        os.readlink("exit/file.txt")
        os.access("exit/file.txt", os.R_OK)
        os.chmod("exit/file.txt", 0o600)
        os.truncate("exit/file.txt", 0)
        os.utime("exit/file.txt")
        shutil.copy("exit/file.txt", ".")
        shutil.rmtree("../outside")
        import gzip; gzip.open("exit/new.gz", "wb")
        library.read("exit/absent.txt")
    """,
    DESCRIPTOR: """
        os.open("data.csv", os.O_RDONLY)
        os.dup(1)
        os.dup2(1, 2)
        os.write(200, b"x")
        os.fdopen(200)
    """,
}


def lines(text: str) -> list[str]:
    return dedent(text).strip().splitlines()


@pytest.mark.parametrize(("rule", "code"), [(rule, code) for rule, text in REFUSED.items() for code in lines(text)])
def test_a_forbidden_call_ends_the_run(workspace: Workspace, rule: str, code: str) -> None:
    outcome = workspace(code)
    assert violations(outcome) == [(rule, 2)], outcome.summary
    assert outcome.summary["died_of_guard"]
    assert outcome.summary["violations"][0]["text"] == code


ALLOWED = """
    open("new.py", "w+").write("x = 1"); open("tool.py", "a").write("y = 2"); Path(".env").write_text("B=2")
    open("authority.pem").read(); open("package/../data.csv").read()
    shutil.copytree("../git/repo", "copy"); shutil.rmtree("copy")
    sys.version_info < (3, 14) or Path("../git/repo").copy("copy")
    shutil.make_archive("out", "zip", "../git/repo"); shutil.make_archive("out", "gztar", "../git/repo")
    shutil.copy("tool.py", "tool.py.bak"); shutil.copy("server.pem", "package"); os.rename("tool.py", "tool.v1")
    shutil.copy("exit", "again", follow_symlinks=False); os.readlink("exit"); os.remove("exit")
    list(os.walk("../git")); list(os.fwalk("../git")); glob.glob(os.getcwd() + "/*.py"); Path("exit/a").resolve()
    shutil.which("sh"); os.path.exists("exit/file.txt"); os.path.realpath("exit")
    fd, name = tempfile.mkstemp(".py"); os.write(fd, b"x"); os.fsync(fd); os.fdopen(fd).close(); os.write(1, b"x")
    tempfile.NamedTemporaryFile(suffix=".py").read(); tempfile.TemporaryFile().read()
    open("private.txt", "w", opener=lambda path, flags: os.open(path, flags, 0o600))
    open(os.devnull, "w").write("x"); open("/dev/stdout", "w").write("x"); open("/dev/urandom", "rb").read(1)
    open(library.__file__).read(); os.listdir(os.path.dirname(os.__file__))
    (Path.home() / ".cache").mkdir(); assert library.read(Path.home() / ".netrc") == "machine"
    assert library.probe("exit/absent.txt") == "absent" and library.read("exit/file.txt") == "text"
    assert library.generate() == 5
    sys.path[:0] = [".", "bundle.zip"]; import fractions
    import traceback; traceback.StackSummary.from_list([("tool.py", 1, "f", None)]).format()
    import pickle; assert all(pickle.loads(pickle.dumps(f)) is f for f in (open, os.remove, os.rename, io.FileIO))
    assert isinstance(open("data.csv", "rb").raw, io.FileIO) and isinstance(io.FileIO("data.csv"), io.RawIOBase)
    assert not isinstance(io.BytesIO(), io.FileIO) and shutil.rmtree.avoids_symlink_attacks
    type("Holder", (), {"call": open})().call("data.csv")
"""


@pytest.mark.parametrize("code", lines(ALLOWED))
def test_ordinary_work_is_not_refused(workspace: Workspace, code: str) -> None:
    outcome = workspace(code)
    assert (outcome.result, violations(outcome)) == (None, [])


@pytest.mark.parametrize(
    ("code", "kind"),
    [
        ("open('absent.py')", "FileNotFoundError"),
        ("open('')", "FileNotFoundError"),
        ("open(None)", "TypeError"),
        ("open('a\\0b')", "ValueError"),
        ("os.rename('data.csv')", "TypeError"),
        ("os.mkdir('.env.d'); open('.env.d')", "IsADirectoryError"),
    ],
)
def test_a_mistake_keeps_its_own_error(workspace: Workspace, code: str, kind: str) -> None:
    outcome = workspace(code)
    assert (outcome.error["type"], violations(outcome)) == (kind, [])


@pytest.mark.parametrize(
    ("code", "kind"), [("open('tool.py')", "PermissionError"), ("sys.path.append('.'); import tool", "ImportError")]
)
def test_the_exception_says_what_to_do(workspace: Workspace, code: str, kind: str) -> None:
    outcome = workspace(code)
    assert outcome.error["type"] == kind
    assert outcome.error["message"].endswith(outcome.summary["violations"][0]["advice"])
    assert "coilpen_runtime" not in outcome.error["traceback"]


def test_a_traceback_that_the_code_prints_ends_at_its_own_line(workspace: Workspace) -> None:
    outcome = workspace("""
        import traceback
        try:
            open("tool.py")
        except OSError as error:
            result = [frame.filename for frame in traceback.extract_tb(error.__traceback__)]
    """)
    assert outcome.result[0] == "<code>"
    assert len(outcome.result) == 1 or sys.version_info < (3, 11)


def test_caught_refusals_are_listed_once_each_after_the_one_that_ended_the_run(workspace: Workspace) -> None:
    outcome = workspace("""
        for _ in range(3):
            list(os.walk("exit"))
        try:
            open(".env")
        except OSError as error:
            raise RuntimeError("no settings") from error
    """)
    assert violations(outcome) == [(SENSITIVE, 5), (OUTSIDE, 3)]
    assert outcome.summary["died_of_guard"]


def test_a_later_bug_is_not_blamed_on_a_guard(workspace: Workspace) -> None:
    outcome = workspace("try:\n    open('.env')\nexcept OSError:\n    1 / 0")
    assert (violations(outcome), outcome.summary["died_of_guard"]) == ([(SENSITIVE, 3)], False)


def test_the_list_is_bounded_and_keeps_the_refusal_that_ended_the_run(workspace: Workspace) -> None:
    listed = violations(workspace("for n in range(99): list(os.walk(f'exit/{n}'))\nopen('.env')"))
    assert listed == [(SENSITIVE, 3)] + [(OUTSIDE, 2)] * 15


def test_a_refusal_in_a_pool_is_given_the_line_that_waited_for_it(workspace: Workspace) -> None:
    outcome = workspace("from concurrent.futures import *\nThreadPoolExecutor().submit(open, '.env').result()")
    assert violations(outcome) == [(SENSITIVE, 3)]


def test_exit_handlers_are_guarded(workspace: Workspace) -> None:
    assert violations(workspace("import atexit\natexit.register(lambda: open('.env'))")) == [(SENSITIVE, 3)]


def test_a_disabled_rule_leaves_the_others_on(workspace: Workspace) -> None:
    outcome = workspace("sys.path.append('.'); import tool\nopen('tool.py')", disabled_rules=[CODE, "native_ffi"])
    assert violations(outcome) == [(SOURCE, 3)]
    assert violations(workspace("os.open('.env', os.O_RDONLY)", disabled_rules=[DESCRIPTOR])) == [(SENSITIVE, 2)]
    assert violations(workspace("open('exit/absent.txt')", disabled_rules=[OUTSIDE])) == []


def test_without_guards_nothing_is_refused(workspace: Workspace) -> None:
    code = "sys.path.append('.'); import tool; os.dup(1); result = open('.env').read() + open('exit/file.txt').read()"
    outcome = workspace(code, skip_guards=True)
    assert (outcome.result, violations(outcome)) == ("A=1\ntext", [])
