"""Download uv's wheel with whatever pip can be found, and take the program out.

Arguments: a requirements file that pins uv, and the path to write the program to.
"""

from __future__ import annotations

import importlib.util
import os
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

NO_PIP = (
    f"{sys.executable} has neither pip nor ensurepip, and there is no pip on PATH. "
    "Install pip (`apt-get install python3-pip` on Debian and Ubuntu, "
    "`dnf install python3-pip` on Fedora), or put uv on PATH."
)


def find_pip() -> list[str] | None:
    """Return a command that runs pip. Any will do: the wheel suits every Python."""
    if importlib.util.find_spec("pip"):
        return [sys.executable, "-I", "-m", "pip"]
    # Distributions move ensurepip's wheel out of the standard library.
    for folder in (
        Path(sysconfig.get_path("stdlib"), "ensurepip/_bundled"),
        Path(sysconfig.get_config_var("WHEEL_PKG_DIR") or "/usr/share/python-wheels"),
    ):
        for wheel in folder.glob("pip-*.whl"):
            return [sys.executable, "-I", str(wheel / "pip")]
    program = shutil.which("pip3") or shutil.which("pip")
    return [program] if program else None


def main() -> str | int:
    """Write the program, and return what to exit with."""
    requirements, program = Path(sys.argv[1]), Path(sys.argv[2])
    pip = find_pip()
    if pip is None:
        return NO_PIP
    download = [
        *("download", "--quiet", "--no-input", "--no-cache-dir", "--no-deps"),
        *("--disable-pip-version-check", "--only-binary=:all:", "--require-hashes"),
        *("--requirement", str(requirements), "--dest", str(program.parent)),
    ]
    variables = {**os.environ, "PIP_REQUIRE_VIRTUALENV": "0"}
    if code := subprocess.call([*pip, *download], env=variables):
        return code
    (path,) = program.parent.glob("uv-*.whl")
    with zipfile.ZipFile(path) as wheel:
        (member,) = (name for name in wheel.namelist() if name.endswith("/scripts/uv"))
        program.write_bytes(wheel.read(member))
    program.chmod(0o755)
    return 0


if __name__ == "__main__":
    sys.exit(main())
