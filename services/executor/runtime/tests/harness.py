"""Runs a job in a process of its own, as a sandbox does but without confinement."""

from __future__ import annotations

import json
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from textwrap import dedent
from typing import Any

_CHILD = Path(__file__).with_name("harness_child.py")
_VARIABLES = {"OPENBLAS_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "1", "FORCE_COLOR": "1"}


@dataclass
class Outcome:
    summary: dict[str, Any]
    result_json: str
    variables_json: str
    stdout: str
    stderr: str

    @property
    def result(self) -> Any:
        assert self.summary["ending"] == "completed", self.summary
        return json.loads(self.result_json)

    @property
    def variables(self) -> Any:
        assert self.summary["ending"] == "completed", self.summary
        return json.loads(self.variables_json)

    @property
    def skipped(self) -> dict[str, str]:
        return dict(self.summary["skipped"])

    @property
    def error(self) -> dict[str, str]:
        return dict(self.summary["error"])


@dataclass
class Runner:
    folder: Path
    """The scratch folder."""
    environment: dict[str, str] = field(default_factory=dict)

    def __call__(self, code: str, *, zygote: str = "", **fields: object) -> Outcome:
        """`zygote` is code that runs before the fork. `fields` are those of the job."""
        job = {
            "code": dedent(code).lstrip("\n"),
            "variables_json": "",
            "return_var": "",
            "libraries": [],
            "all_variables": False,
            "preloaded_names": [],
            "result_bytes": 16 << 20,
            **fields,
        }
        report = self.folder / "report"
        order = {"job": job, "zygote": dedent(zygote), "path": sys.path, "report": str(report)}
        child = subprocess.run(
            [sys.executable, "-I", "-S", "-B", "-u", "-X", "utf8", str(_CHILD)],
            input=json.dumps(order),
            capture_output=True,
            encoding="utf-8",
            cwd=self.folder,
            env={**_VARIABLES, "TMPDIR": str(self.folder), "BOT_SCRATCH_PATH": str(self.folder), **self.environment},
            timeout=120,
            check=False,
        )
        assert child.returncode == 0, child.stderr
        summary, result, variables = report.read_text("utf-8").split("\n")
        return Outcome(json.loads(summary), result, variables, child.stdout, child.stderr)
