"""Runs the cells in a JSON file on a real ipykernel, and prints the kinds of output that each gave, as JSON.

A kind is "stdout", "stderr", "clear", or "result", "display" or "update" followed by its sorted MIME types. Writes to
one stream that follow each other count once. A cell's `error` is the name of its exception, or null.
"""

import json
import os
import sys
import tempfile

from jupyter_client.manager import start_new_kernel

_KINDS = {"execute_result": "result", "display_data": "display", "update_display_data": "update"}


def run(client, cell):
    kinds = []

    def note(message):
        kind, content = message["msg_type"], message["content"]
        if kind == "stream" and kinds[-1:] != [content["name"]]:
            kinds.append(content["name"])
        elif kind == "clear_output":
            kinds.append("clear")
        elif kind in _KINDS:
            kinds.append(" ".join([_KINDS[kind], *sorted(content["data"])]))

    reply = client.execute_interactive(cell["code"], output_hook=note, stop_on_error=False, timeout=300)
    return {"name": cell["name"], "outputs": kinds, "error": reply["content"].get("ename")}


def main(path):
    with open(path, encoding="utf-8") as file:
        cells = json.load(file)
    with tempfile.TemporaryDirectory() as home:
        # Neither the user's kernels nor their settings. Older plotly would add a copy of plotly.js to each figure.
        os.environ.update(HOME=home, PLOTLY_RENDERER="plotly_mimetype")
        os.environ.pop("MPLBACKEND", None)
        manager, client = start_new_kernel(startup_timeout=300, cwd=home, stdout=sys.stderr)
        try:
            print(json.dumps([run(client, cell) for cell in cells]))
        finally:
            client.stop_channels()
            manager.shutdown_kernel(now=True)


if __name__ == "__main__":
    main(sys.argv[1])
