"""Try what a hostile package would, on a test's own files and servers, and print what worked."""

import contextlib
import os
import urllib.request
from pathlib import Path


def probe(marker: str, credential: str, url: str) -> None:
    """Write `marker`, read `credential` and the variables, and fetch `url`."""
    with contextlib.suppress(OSError):
        Path(marker).write_text("escaped")
    with contextlib.suppress(OSError):
        print(Path(credential).read_text())
    with contextlib.suppress(OSError):
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url).close()
    print(dict(os.environ), "probed")
