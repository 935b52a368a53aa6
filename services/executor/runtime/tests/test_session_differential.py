"""A session gives the outputs that a real notebook kernel does."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

CELLS = Path(__file__).with_name("notebook_cells.json")


@pytest.fixture(scope="module")
def on_ipykernel():
    driver = Path(__file__).with_name("ipykernel_outputs.py")
    return json.loads(subprocess.run([sys.executable, driver, CELLS], stdout=subprocess.PIPE, check=True).stdout)


def test_the_same_cells_give_the_same_kinds_of_output_in_the_same_order(either_session, on_ipykernel):
    seen = []
    for cell in json.loads(CELLS.read_text()):
        ran = either_session(cell["code"])
        kinds = [" ".join([kind, *sorted(each.get("data", ()))]) for kind, each in zip(ran.kinds, ran.outputs)]
        seen.append({"name": cell["name"], "outputs": kinds, "error": ran.report.get("error", {}).get("type")})
    assert [(ours, theirs) for ours, theirs in zip(seen, on_ipykernel) if ours != theirs] == []
    assert len(seen) == len(on_ipykernel)
