"""Write the top-level names that `import` can find with a build, as JSON.

Arguments: the build's `site-packages`, and the file to write. Only file names and `.pth` files are read, so no
package's code runs.
"""

from __future__ import annotations

import _imp
import json
import os
import sys
import zipfile
from collections.abc import Iterator
from importlib.machinery import all_suffixes
from pathlib import Path

# Before Python 3.11 the interpreter cannot list its frozen modules.
_MAYBE_FROZEN = ("_frozen_importlib", "_frozen_importlib_external", "zipimport", "__hello__", "__phello__")


def of_interpreter() -> Iterator[str]:
    """Yield the modules that have no file. `sys.stdlib_module_names` will not do: it has other platforms' too."""
    yield "__main__"
    yield from sys.builtin_module_names
    yield from filter(_imp.is_frozen, getattr(_imp, "_frozen_module_names", lambda: _MAYBE_FROZEN)())


def entries(place: Path) -> Iterator[tuple[str, bool]]:
    """Yield each name at the top of a folder or zip archive, and whether it is a folder."""
    if place.is_dir():
        yield from ((entry.name, entry.is_dir()) for entry in place.iterdir())
    elif place.is_file() and zipfile.is_zipfile(place):
        with zipfile.ZipFile(place) as archive:
            yield from ((member.partition("/")[0], "/" in member) for member in archive.namelist())


def modules_in(place: Path) -> Iterator[str]:
    """Yield what one entry of `sys.path` provides. Any folder imports, if only as a namespace package."""
    for name, is_folder in entries(place):
        if is_folder:
            yield name
        else:
            yield from (name[: -len(suffix)] for suffix in all_suffixes() if name.endswith(suffix))


def pth_lines(site_packages: Path) -> Iterator[str]:
    """Yield the lines of the `.pth` files that `site` would act on."""
    for path in filter(Path.is_file, site_packages.glob("*.pth")):
        lines = path.read_text("utf-8-sig", "replace").splitlines()
        yield from (line.rstrip() for line in lines if line.strip() and not line.startswith("#"))


def main() -> None:
    """Search the standard library, the build, and the folders that the build adds."""
    site_packages = Path(sys.argv[1]).resolve()
    places = [*map(Path, sys.path), site_packages]
    incomplete = False
    for line in pth_lines(site_packages):
        if line.startswith(("import ", "import\t")) or "\0" in line:
            incomplete = True
            continue
        place = Path(os.path.realpath(site_packages / line))
        if place.is_relative_to(site_packages.parent):
            places.append(place)
        else:
            # An executor's host may have other files there than this one.
            incomplete = True
    found = {*of_interpreter(), *(name for place in places for name in modules_in(place))}
    names = sorted(name for name in found if name and "." not in name and name.isprintable())
    Path(sys.argv[2]).write_text(json.dumps({"names": names, "incomplete": incomplete}))


if __name__ == "__main__":
    main()
