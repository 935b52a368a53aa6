"""Puts the runtime's packages on the path, and gives tests a fresh interpreter to run a job in."""

from __future__ import annotations

import sys
from pathlib import Path

import pytest
from harness import Runner

sys.path.insert(0, str(Path(__file__).parent.parent))


@pytest.fixture
def run(tmp_path: Path) -> Runner:
    return Runner(tmp_path)
