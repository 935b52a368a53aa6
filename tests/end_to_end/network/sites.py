"""Servers on loopback: a site by HTTP and by HTTPS, one that speaks neither, and an upstream proxy.

It prints their ports, and then a line for each thing that reaches them.
"""

import base64
import hashlib
import json
import select
import socket
import socketserver
import ssl
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

LOGIN = "Basic " + base64.b64encode(b"egress:p@ss").decode()
MIB = 1 << 20
first_line_was_read = threading.Event()


def record(line):
    sys.stdout.write(line + "\n")
    sys.stdout.flush()


class Site(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def reply(self, body, status=200, **headers):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def body(self):
        if "Transfer-Encoding" not in self.headers:
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(chunks)

    def do_GET(self):
        record(f"site {self.command} {self.path}")
        url = urlsplit(self.path)
        if url.path == "/table.csv":
            self.reply(b"city,visits\nOslo,3\nLima,4\n")
        elif url.path == "/large":
            self.reply(bytes(8 * MIB))
        elif url.path == "/redirect":
            self.reply(b"", 302, Location=url.query)
        elif url.path == "/slowly":
            self.close_connection = True
            first_line_was_read.clear()
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\nfirst\n")
            first_line_was_read.wait()
            self.wfile.write(b"second\n")
        elif url.path == "/go-on":
            first_line_was_read.set()
            self.reply(b"")
        else:
            seen = {"path": self.path, "peer": self.client_address[1], "headers": dict(self.headers)}
            self.reply(json.dumps({**seen, "sha256": hashlib.sha256(self.body()).hexdigest()}).encode())

    do_POST = do_HEAD = do_GET


class Upstream(Site):
    """Whatever host it is asked for, it dials loopback. It answers plain requests itself."""

    def do_GET(self):
        record(f"upstream GET {self.path}")
        self.reply(b"{}", 200 if self.headers["Proxy-Authorization"] == LOGIN else 407)

    def do_CONNECT(self):
        record(f"upstream CONNECT {self.path}")
        self.close_connection = True
        if self.headers["Proxy-Authorization"] != LOGIN:
            self.reply(b"", 407)
            return
        with socket.create_connection(("127.0.0.1", int(self.path.rpartition(":")[2]))) as far:
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            other = {far: self.connection, self.connection: far}
            while data := (end := select.select(other, [], [])[0][0]).recv(MIB):
                other[end].sendall(data)


class Mail(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            if b"HELO" in line:
                record("mail HELO")


def serve(handler, tls=None):
    ThreadingHTTPServer.request_queue_size = 256
    server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
    if tls:
        server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
    threading.Thread(target=server.serve_forever).start()
    return server.server_port


context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain(sys.argv[1])
record(
    json.dumps({"http": serve(Site), "https": serve(Site, context), "mail": serve(Mail), "upstream": serve(Upstream)})
)
