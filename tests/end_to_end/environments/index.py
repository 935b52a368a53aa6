"""Serve a package index of tiny wheels on loopback, behind a password. It prints its URL."""

import base64
import hashlib
import io
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

AUTHORIZATION = "Basic " + base64.b64encode(b"me:hunter2").decode()
HANG = "import time; time.sleep(100000)\n"
THREAD = """import threading, time
worker = threading.Thread(target=time.sleep, args=[100000], daemon=True)
worker.start()
"""
PAGES: dict[str, bytes] = {}


def publish(name: str, version: str, code: str = "", needs: str = "", pth: str = "") -> None:
    """Add a wheel of one module, which knows its version."""
    info = f"{name}-{version}.dist-info"
    files = {
        f"{name}.py": f"VERSION = {version!r}\n{code}",
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        + (f"Requires-Dist: {needs}\n" if needs else ""),
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n",
    }
    if pth:
        files[f"{name}.pth"] = pth
    files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in [*files, f"{info}/RECORD"])
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as wheel:
        for path, text in files.items():
            wheel.writestr(zipfile.ZipInfo(path), text)

    file_name = f"{name}-{version}-py3-none-any.whl"
    PAGES[f"/simple/{name}/{file_name}"] = archive.getvalue()
    link = f'<a href="{file_name}#sha256={hashlib.sha256(archive.getvalue()).hexdigest()}">{file_name}</a>\n'
    PAGES[f"/simple/{name}/"] = PAGES.get(f"/simple/{name}/", b"") + link.encode()


class Handler(BaseHTTPRequestHandler):
    """Logs each request on standard error."""

    def do_HEAD(self) -> None:
        self.send_head()

    def do_GET(self) -> None:
        self.wfile.write(self.send_head())

    def send_head(self) -> bytes:
        status = 401 if self.headers["Authorization"] != AUTHORIZATION else 200 if self.path in PAGES else 404
        body = PAGES[self.path] if status == 200 else b""
        self.send_response(status)
        self.send_header("Content-Type", "text/html" if self.path.endswith("/") else "application/octet-stream")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        return body


for plain in ["apple", "birch", "cedar", "daisy"]:
    publish(plain, "1.0")
publish("apple", "2.0")
publish("pie", "1.0", needs="apple<2")
publish("hangs", "1.0", HANG)
publish("crashes", "1.0", "import os, signal; os.kill(os.getpid(), signal.SIGSEGV)\n")
publish("threads", "1.0", THREAD)
publish("stalls", "1.0", pth=HANG)

server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
print(f"http://127.0.0.1:{server.server_port}/simple", flush=True)
server.serve_forever()
