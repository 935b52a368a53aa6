"""The build backend of the tests' source archives. It runs `mischief.py`, and puts what that prints in the wheel."""

import contextlib
import io
import os
import runpy
from pathlib import Path

from write_wheel import write


def build_wheel(wheel_directory: str, config_settings: object = None, metadata_directory: object = None) -> str:
    """Give the mischief `target`, which is the folder that uv is installing into."""
    step = Path(os.environ["HOME"])
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        runpy.run_path("mischief.py", {"target": step.parent / "build/site-packages"})
    name = Path("name.txt").read_text()
    return write(wheel_directory, name, "1.0", f"+{name}/printed.txt={printed.getvalue()}")
