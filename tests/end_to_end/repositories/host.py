"""Serves the repositories in a folder on loopback, through `git http-backend`, and prints its port.

/open/NAME needs no login and /private/NAME needs one. /moved/HOST:PORT/... redirects there, /echo/... repeats the
login in an error, and /stuck/... never answers. Each request's Authorization header is appended to the file `logins`.
"""

import base64
import os
import ssl
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

ROOT = Path(sys.argv[1])
LOGIN = "Basic " + base64.b64encode(sys.argv[2].encode()).decode()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        _, area, rest = self.path.split("/", 2)
        login = self.headers.get("Authorization", "")
        with open(ROOT / "logins", "a") as log:
            log.write(login)
        if area == "stuck":
            threading.Event().wait()
        elif area == "moved":
            self.answer(302, [("Location", f"http://{rest}")])
        elif area != "open" and login != LOGIN:
            self.answer(401, [("WWW-Authenticate", 'Basic realm="git"')])
        elif area == "echo":
            self.answer(500, [("Content-Type", "text/plain")], f"got {login} {sys.argv[2]}".encode())
        else:
            self.backend(*rest.partition("?")[::2])

    def do_POST(self):
        self.do_GET()

    def backend(self, path, query):
        variables = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(ROOT),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            "REQUEST_METHOD": self.command,
            "PATH_INFO": "/" + path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
        }
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        output = subprocess.run(["git", "http-backend"], input=body, env=variables, capture_output=True, check=False)
        head, _, body = output.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().split("\r\n"))
        self.answer(int(headers.pop("Status", "200")[:3]), headers.items(), body)

    def answer(self, status, headers, body=b""):
        self.send_response(status)
        for name, value in [*headers, ("Content-Length", str(len(body)))]:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
if (ROOT / "tls.pem").exists():
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(ROOT / "tls.pem")
    server.socket = context.wrap_socket(server.socket, server_side=True)
print(server.server_port, flush=True)
server.serve_forever()
