"""Which modules a zygote may load ahead of a run, and what its forks then draw."""

from __future__ import annotations

import json
import subprocess
import sys
from pathlib import Path

import pytest

ZYGOTE = """
import json, os, sys
sys.path[:0] = sys.argv[1:]
from coilpen_runtime import preload, randomness
print(json.dumps(preload.load_unknown(["library"])), flush=True)
for _ in range(2 if hasattr(sys.modules.get("library"), "draw") else 0):
    if os.fork() == 0:
        randomness.reseed()
        print(json.dumps(sys.modules["library"].draw()), flush=True)
        os._exit(0)
    os.wait()
os._exit(0)
"""


def load(folder: Path, source: str) -> list:
    (folder / "library.py").write_text(source)
    command = [sys.executable, "-c", ZYGOTE, str(folder), str(Path(__file__).parent.parent)]
    return [json.loads(line) for line in subprocess.check_output(command, text=True).splitlines()]


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("import threading; threading.Thread(target=threading.Event().wait, daemon=True).start()", "thread"),
        ("log = open(__file__)", "file open"),
        ("import uuid; SESSION = uuid.uuid4()", "random"),
        ("import secrets; KEY = secrets.token_hex()", "random"),
        ("import random; JITTER = random.random()", "random"),
        ("import numpy; generator = numpy.random.default_rng()", "random"),
        ("raise SystemExit(3)", "SystemExit"),
    ],
)
def test_a_module_that_would_differ_in_a_fork_is_named(tmp_path: Path, source: str, reason: str) -> None:
    [unfit] = load(tmp_path, source)
    assert reason in unfit["library"]


@pytest.mark.parametrize("source", ["import csv, logging", "import multiprocessing", "import numpy.random"])
def test_an_ordinary_module_is_fit(tmp_path: Path, source: str) -> None:
    assert load(tmp_path, source) == [{}]


def test_a_generator_is_reseeded_in_each_fork_unless_it_was_given_a_seed(tmp_path: Path) -> None:
    source = "from random import Random\nfree, fixed = Random(), Random()\nfixed.seed(7)\n"
    unfit, first, second = load(tmp_path, source + "def draw(): return free.random(), fixed.random()")
    assert unfit == {}
    assert first[0] != second[0]
    assert first[1] == second[1]
