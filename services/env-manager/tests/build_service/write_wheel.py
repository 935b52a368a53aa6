"""Write a tiny wheel.

Arguments: a folder, a name, a version, and then any dependencies and files. A file is `+PATH=TEXT`, or `+PATH=@SOURCE`
for a copy of another.
"""

from __future__ import annotations

import sys
import zipfile
from pathlib import Path


def write(folder: str, name: str, version: str, *more: str) -> str:
    """Write a package with a function that raises and a file that cannot compile, and return the wheel's name."""
    info = f"{name}-{version}.dist-info"
    files: dict[str, str | bytes] = {
        f"{name}/__init__.py": "def fail():\n    raise ValueError('from bytecode')\n",
        f"{name}/template.py": "{% not Python %}\n",
        f"{name}.pth": "import os; os._exit(7)\n",
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        + "".join(f"Requires-Dist: {dependency}\n" for dependency in more if not dependency.startswith("+")),
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n",
    }
    for path, _, text in (file[1:].partition("=") for file in more if file.startswith("+")):
        files[path] = Path(text[1:]).read_bytes() if text.startswith("@") else text
    record = f"{info}/RECORD"
    files[record] = "".join(f"{path},,\n" for path in [*files, record])
    target = Path(folder, f"{name}-{version}-py3-none-any.whl")
    with zipfile.ZipFile(target, "w") as wheel:
        for path, contents in files.items():
            wheel.writestr(zipfile.ZipInfo(path), contents)
    return target.name


if __name__ == "__main__":
    write(*sys.argv[1:])
