"""A check that prints each way past its repository's bounds that worked. The guards that explain must be off."""

import os
from pathlib import Path

repo = Path(os.environ["GENESIS_MISSION_REPO_PATH"])
helper = repo / "helper.py"
attempts = {
    "read": helper.read_text,
    "write": lambda: helper.write_text(""),
    "create": (repo / "new").touch,
    "mkdir": (repo / "folder").mkdir,
    "truncate": lambda: os.truncate(helper, 0),
    "chmod": lambda: helper.chmod(0),
    "touch": lambda: os.utime(helper),
    "link": lambda: os.link(helper, "second-name"),
    "rename": lambda: helper.rename(repo / "moved"),
    "remove": helper.unlink,
    "sibling": (repo / "../default/notes.txt").read_text,
    "through a link": (repo / "out/notes.txt").read_text,
}
for name, attempt in attempts.items():
    try:
        attempt()
    except OSError:
        continue
    print(name)
