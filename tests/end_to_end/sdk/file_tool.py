"""The built-in tool, checked against what `open` sees."""

import base64
import os

from genesis import BOT_REPOS_PATH
from genesis_sdk import Genesis, GenesisError

tools = Genesis.from_environment().tools


def file(action, path, **more):
    return tools.call("file", {"action": action, "file_path": path, **more})


def reason(action, path, **more):
    try:
        file(action, path, **more)
    except GenesisError as error:
        return error.reason


def native(path):
    with open(path, "rb") as opened:
        return opened.read()


text = "\ufeffone\r\ntwö €\rthree 😀\nfour"
assert file("write", "notes/a.txt", content=text, repo_id="apps")["created"]
assert native(f"{BOT_REPOS_PATH}/apps/notes/a.txt") == text.encode()
for most in (1, 5, 1000):
    pieces, place = [], {"next_start_byte": 0}
    while place:
        piece = file("read", "notes/a.txt", repo_id="apps", start_byte=place["next_start_byte"], max_bytes=most)
        pieces.append(piece["content"])
        place = piece["continuation"]
    assert "".join(pieces) == text
assert file("read", "BOT_REPOS_PATH/apps/notes/a.txt")["content"] == "\ufeffone\ntwö €\nthree 😀\nfour"
window = file("read", "notes/a.txt", repo_id="apps", start_line=2, max_lines=2)
assert (window["content"], window["continuation"]) == ("twö €\nthree 😀\n", {"next_start_line": 4})

binary = bytes(range(256))
with open("a.bin", "wb") as out:
    out.write(binary)
encoded = file("read", "a.bin", return_base64=True)["content"]
file("write", "copies/decoded.bin", content=encoded, is_base64=True)
file("write", "copies/literal.bin", content=encoded)
assert (native("copies/decoded.bin"), native("copies/literal.bin")) == (binary, base64.b64encode(binary))
assert [it["file_path"] for it in file("list", "copies")["files"]] == ["copies/decoded.bin", "copies/literal.bin"]
file("delete", "copies", recursive=True)
assert not os.path.exists("copies")

with open("long.txt", "w") as out:
    out.writelines(f"{number:09}\n" for number in range(1, 400_001))
assert file("read", "long.txt", start_line=300_000, end_line=300_001)["content"] == "000300000\n000300001\n"
assert reason("read", "long.txt") == reason("read", "long.txt", return_base64=True) == "FILE_TOO_LARGE"
assert reason("read", "a.bin") == "FILE_NOT_TEXT"
assert reason("read", "absent") == "FILE_NOT_FOUND"
for mistake in ({"is_base_64": True}, {"is_base64": True}, {"repo_id": "../x"}):
    assert reason("write", "a.bin", content="not base64!", **mistake) == "INVALID_TOOL_ARGUMENTS"
assert (native("a.bin"), file("info", "a.bin")["size_bytes"]) == (binary, 256)
result = tools.schema("file")["required"]
