"""Compile one share of the modules beneath a folder.

Arguments: the folder, the index of this share, and the number of shares.
"""

import contextlib
import py_compile
import sys
import warnings
from pathlib import Path


def main() -> None:
    """Write bytecode that stays valid wherever the folder goes."""
    root, share, shares = Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
    warnings.simplefilter("ignore")
    for source in sorted(root.rglob("*.py"))[share::shares]:
        name = source.relative_to(root)
        # Packages' own test suites are much of their source, and runs do not import
        # them. One that does still works, from source.
        if "tests" in name.parts or not source.is_file():
            continue
        # Wheels ship templates and modules for other versions of Python.
        with contextlib.suppress(py_compile.PyCompileError):
            py_compile.compile(
                str(source),
                # Importing replaces this with the place where the module was found.
                dfile=str(name),
                doraise=True,
                # A copy has new timestamps, and a build never changes.
                invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH,
            )


if __name__ == "__main__":
    main()
