"""Write a tiny wheel. Arguments: a folder, a name, a version, and any dependencies."""

import sys
import zipfile
from pathlib import Path


def main() -> None:
    """Write a package with a function that raises, and a file that cannot compile."""
    folder, name, version, *dependencies = sys.argv[1:]
    info = f"{name}-{version}.dist-info"
    files = {
        f"{name}/__init__.py": "def fail():\n    raise ValueError('from bytecode')\n",
        f"{name}/template.py": "{% not Python %}\n",
        f"{name}.pth": "import os; os._exit(7)\n",
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        + "".join(f"Requires-Dist: {dependency}\n" for dependency in dependencies),
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n",
    }
    record = f"{info}/RECORD"
    files[record] = "".join(f"{path},,\n" for path in [*files, record])
    target = Path(folder, f"{name}-{version}-py3-none-any.whl")
    with zipfile.ZipFile(target, "w") as wheel:
        for path, text in files.items():
            wheel.writestr(zipfile.ZipInfo(path), text)


if __name__ == "__main__":
    main()
