"""The `genesis` module's roots and path shorthands."""

from __future__ import annotations

from pathlib import Path

import pytest

import genesis


@pytest.fixture(autouse=True)
def _bound() -> None:
    genesis._bind(
        [
            ("/ws/git", "BOT_GIT_PATH"),
            ("/ws/git/repos/", "BOT_REPOS_PATH"),
            ("/ws/scratch", "BOT_SCRATCH_PATH"),
            ("/real/scratch", "BOT_SCRATCH_PATH"),
            ("/opt/python", "PYTHON_ROOT"),
        ]
    )


def test_the_roots_are_bound() -> None:
    roots = (genesis.BOT_GIT_PATH, genesis.BOT_REPOS_PATH, genesis.BOT_SCRATCH_PATH)
    assert roots == ("/ws/git", "/ws/git/repos", "/ws/scratch")
    assert genesis.scan_id is None
    assert not hasattr(genesis, "PYTHON_ROOT")


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("/ws/git", "BOT_GIT_PATH"),
        (Path("/ws/git/repos/default/a.csv"), "BOT_REPOS_PATH/default/a.csv"),
        ("/ws/git/repository", "BOT_GIT_PATH/repository"),
        ('File "/opt/python/os.py", in /real/scratch.', 'File "PYTHON_ROOT/os.py", in BOT_SCRATCH_PATH.'),
        ("file:///ws/scratch/a:/ws/git", "file://BOT_SCRATCH_PATH/a:BOT_GIT_PATH"),
        ("/ws/git/ws/scratch", "BOT_GIT_PATH/ws/scratch"),
    ],
)
def test_the_longest_alias_is_replaced(given: str | Path, expected: str) -> None:
    assert genesis.sanitize_path(given) == expected


@pytest.mark.parametrize("text", ["", "/", "/ws/github", "/ws/git.old", "/ws/git-2", "/backup/ws/git", "./ws/git"])
def test_a_path_that_only_looks_alike_is_kept(text: str) -> None:
    assert genesis.sanitize_path(text) == text
