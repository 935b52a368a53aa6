"""Write a source archive that is built by `backend.py`.

Arguments: a folder, a name, the code for the backend to run, and any requirements of the build.
"""

import io
import json
import sys
import tarfile
from pathlib import Path


def main() -> None:
    """Write version 1.0, with metadata that can be read without building it."""
    folder, name, mischief, *requirements = sys.argv[1:]
    system = f'requires = {json.dumps(requirements)}\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    files = {
        "PKG-INFO": f"Metadata-Version: 2.2\nName: {name}\nVersion: 1.0\n",
        "pyproject.toml": f"[build-system]\n{system}",
        "name.txt": name,
        "mischief.py": mischief,
        **{module: Path(__file__).with_name(module).read_text() for module in ("backend.py", "write_wheel.py")},
    }
    with tarfile.open(Path(folder, f"{name}-1.0.tar.gz"), "w:gz") as archive:
        for path, text in files.items():
            member = tarfile.TarInfo(f"{name}-1.0/{path}")
            member.size = len(text.encode())
            archive.addfile(member, io.BytesIO(text.encode()))


if __name__ == "__main__":
    main()
