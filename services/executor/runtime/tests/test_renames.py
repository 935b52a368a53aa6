"""A rename between two file systems behaves as it does within one."""

from __future__ import annotations

import errno
import os
import stat
import tempfile
from collections.abc import Iterator
from pathlib import Path
from textwrap import dedent

import pytest
from harness import Outcome, Runner

INSTALL = "from coilpen_runtime import renames; renames.install()\n"


class Mounts:
    """Runs code in `near`. Its variable `far` names a folder on another file system."""

    def __init__(self, runner: Runner, far: Path) -> None:
        self._runner = runner
        self.near = runner.folder / "near"
        self.near.mkdir()
        self.far = far
        runner.environment["BOT_GIT_PATH"] = str(far)

    def run(self, code: str, zygote: str = INSTALL, **fields: object) -> Outcome:
        start = f"import os; from pathlib import Path; os.chdir('near'); far = {str(self.far)!r}; result = None\n"
        return self._runner(start + dedent(code), zygote=zygote, **fields)


@pytest.fixture
def mounts(run: Runner) -> Iterator[Mounts]:
    with tempfile.TemporaryDirectory(dir="/dev/shm") as far:
        assert os.stat(far).st_dev != run.folder.stat().st_dev, "set TMPDIR to a folder outside /dev/shm"
        yield Mounts(run, Path(far))


def contents(folder: Path) -> dict[str, object]:
    found: dict[str, object] = {}
    for path in folder.rglob("*"):
        status = path.lstat()
        data = os.readlink(path) if path.is_symlink() else path.read_bytes() if path.is_file() else None
        found[str(path.relative_to(folder))] = (stat.filemode(status.st_mode), status.st_mtime_ns, data)
    return found


@pytest.mark.parametrize(
    "call",
    [
        "os.rename('new', far + '/old')",
        "os.replace(src=b'new', dst=os.fsencode(far + '/old'))",
        "os.replace('near/new', 'old', src_dir_fd=os.open('..', 0), dst_dir_fd=os.open(far, 0))",
        "os.renames('new', far + '/old')",
        "Path('new').rename(Path(far, 'old'))",
        "Path('new').replace(far + '/old')",
    ],
)
@pytest.mark.parametrize("zygote", [INSTALL, "import pathlib\n" + INSTALL * 2], ids=["first", "after-pathlib"])
def test_a_file_replaces_its_target(mounts: Mounts, call: str, zygote: str) -> None:
    (mounts.near / "new").write_bytes(os.urandom(600_000))
    (mounts.near / "new").chmod(0o440)
    (mounts.far / "old").write_text("old")
    expected = {"old": contents(mounts.near)["new"]}
    assert mounts.run(call, zygote, disabled_rules=["descriptor_access"]).result is None
    assert (contents(mounts.near), contents(mounts.far)) == ({}, expected)


def test_folders_and_links_keep_their_modes_and_times(mounts: Mounts) -> None:
    (mounts.near / "tree/sealed/empty").mkdir(parents=True)
    (mounts.near / "tree/sealed" / os.fsdecode(b"\xff")).write_text("leaf")
    (mounts.near / "tree/sealed").chmod(0o550)
    (mounts.near / "tree/dangling").symlink_to("nowhere")
    (mounts.near / "link").symlink_to("tree")
    expected = contents(mounts.near)
    assert mounts.run("os.rename('link', far + '/link'); os.rename('tree/', far + '/tree/')").result is None
    assert (contents(mounts.near), contents(mounts.far)) == ({}, expected)


@pytest.mark.parametrize("mode", ["w", "a", "w+"])
def test_a_file_that_is_still_open_goes_on_being_written(mounts: Mounts, mode: str) -> None:
    code = f"""
        with open("draft", {mode!r}) as draft:
            print("flushed", file=draft, flush=True)
            print("buffered", file=draft)
            before = os.listdir("/proc/self/fd")
            os.replace("draft", far + "/final")
            result = os.listdir("/proc/self/fd") == before
            print("later", file=draft)
    """
    outcome = mounts.run(code, disabled_rules=["fs_probe"])
    assert outcome.result is True
    assert (mounts.far / "final").read_text() == "flushed\nbuffered\nlater\n"


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("absent", "new"),
        ("file", "absent/new"),
        ("file", "full"),
        ("full", "file"),
        ("full", "full"),
        ("file/", "new"),
        ("file", "new/"),
        ("link/", "new"),
        ("full/.", "new"),
        ("full", "full/.."),
        pytest.param("file", "n" * 300, id="long"),
    ],
)
def test_a_mistake_gets_the_kernels_own_error_and_changes_nothing(mounts: Mounts, source: str, target: str) -> None:
    for folder in (mounts.near, mounts.near / "twin", mounts.far):
        (folder / "full/inner").mkdir(parents=True)
        (folder / "file").write_text(str(folder))
        (folder / "link").symlink_to("full")
    before = contents(mounts.near), contents(mounts.far)
    within, across = (mounts.run(f"os.rename({source!r}, {root} + '/{target}')").error for root in ("'twin'", "far"))
    assert across["type"] == within["type"]
    assert across["message"] == within["message"].replace("twin", str(mounts.far))
    assert ".coilpen-" not in across["traceback"]
    assert (contents(mounts.near), contents(mounts.far)) == before


REFUSE = """
import os
def refusing(src, dst, real=os.rename, **folders):
    if {when}:
        raise OSError({number}, os.strerror({number}), src, None, dst)
    real(src, dst, **folders)
os.rename = refusing
"""


@pytest.mark.parametrize(
    ("obstacle", "number"),
    [
        ("import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))\n", errno.EFBIG),
        ("import os; os.mkfifo('near/tree/pipe')\n", errno.EXDEV),
        (REFUSE.format(when="src == 'tree' and '/' not in dst", number=errno.EROFS), errno.EROFS),
        (REFUSE.format(when="dst.endswith('/target')", number=errno.EXDEV), errno.EXDEV),
    ],
    ids=["copying-fails", "holds-a-pipe", "source-is-read-only", "refused-beside-the-target"],
)
def test_a_move_that_fails_loses_nothing_and_leaves_nothing(mounts: Mounts, obstacle: str, number: int) -> None:
    (mounts.near / "tree").mkdir()
    (mounts.near / "tree/large").write_bytes(bytes(100_000))
    (mounts.far / "target").mkdir()
    before = contents(mounts.far)
    outcome = mounts.run("os.rename('tree', far + '/target')", obstacle + INSTALL)
    assert outcome.error["message"] == f"[Errno {number}] {os.strerror(number)}: 'tree' -> '{mounts.far}/target'"
    assert (os.listdir(mounts.near), contents(mounts.far)) == (["tree"], before)
    assert (mounts.near / "tree/large").read_bytes() == bytes(100_000)


def test_the_functions_look_as_they_did(mounts: Mounts) -> None:
    code = """
        import inspect, pickle
        result = []
        for function in (os.rename, os.replace):
            assert pickle.loads(pickle.dumps(function)) is function
            result += [function.__name__, str(inspect.signature(function)), function in os.supports_dir_fd]
            try:
                function("only one")
            except TypeError as error:
                result.append(str(error))
    """
    assert mounts.run(code).result == mounts.run(code, zygote="").result
