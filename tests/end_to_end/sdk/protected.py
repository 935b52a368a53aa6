"""Returns the names that `open` and the `file` tool disagree on, and how many the tool refused.

`listed` is the source of the runtime's own rules and of their tests, so a word that is added there is tried here.
"""

import os
import re

from genesis_sdk import Genesis, GenesisError

tools = Genesis.from_environment().tools
quoted = re.findall(r'"([^"\n]*)"|^    ([^"\n]+)$', globals()["listed"], re.MULTILINE)
words = {word for pair in quoted for word in " ".join(pair).split() if re.fullmatch(r"[\w.~-][\w./~-]*", word)}
shapes = ["{}", "a.{}", "{}.json", "{}_secret.txt", "secrets.a.{}", "{}/a.txt"]
names = {shape.format(word) for word in words for shape in (shapes[:1] if re.search(r"\w[./]", word) else shapes)}
names = sorted(name for name in names if not {"", ".", ".."} & set(name.split("/")))
contents = {**dict.fromkeys(names, "text"), "site.pem": "-----BEGIN PRIVATE KEY-----", "deck.key": "slides"}

differing, refused = [], 0
for number, (name, content) in enumerate(contents.items()):
    path = f"{number}/{name}"
    os.makedirs(os.path.dirname(path))
    with open(path, "w") as out:
        out.write(content)
    try:
        with open(path) as opened:
            native = opened.read()
    except PermissionError:
        native = "FILE_PROTECTED"
    try:
        by_tool = tools.call("file", action="read", file_path=path)["content"]
    except GenesisError as error:
        by_tool, refused = error.reason, refused + 1
    if native != by_tool:
        differing.append(name)
result = [differing, refused]
