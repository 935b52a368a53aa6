"""A check that prints what it can see."""

import ast
import json
import os
from pathlib import Path

import house_rules
import six

import genesis

repo = Path(os.environ["GENESIS_MISSION_REPO_PATH"])
seen = {
    "name": os.environ["GENESIS_CHECK_NAME"],
    "repo": str(repo),
    "folder": os.getcwd(),
    "scratch": os.listdir(),
    "repos": [path.name for path in Path(genesis.BOT_REPOS_PATH).rglob("*")],
    "statements": len(ast.parse((repo / "helper.py").read_text()).body),
    "library": house_rules.MOST,
    "installed": six.PY3,
    "context": sorted(genesis.REQUIRED_CHECK_CONTEXT),
}
print(json.dumps(seen))
Path("left-behind").touch()
