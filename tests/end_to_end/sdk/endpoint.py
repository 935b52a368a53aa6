"""A tenant's tools, on loopback. It prints its port, and then the path of each request."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Tools(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        print(self.path, flush=True)
        if self.path == "/stalls":
            self.rfile.read(1)
            print("hung up", flush=True)
            return
        key = self.headers["Authorization"]
        seen = json.dumps({"key": key, "key_length": len(key), "thread": self.headers["Genesis-Thread-Id"]})
        status, text = {
            "/echo": (200, f'{{"arguments": {body}, "seen": {seen}}}'),
            "/refuses": (403, f"bad key {key.split()[1]}"),
            "/moves": (307, ""),
        }[self.path]
        self.send_response(status)
        self.send_header("Location", "/echo")
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())


server = ThreadingHTTPServer(("127.0.0.1", 0), Tools)
print(server.server_port, flush=True)
threading.Thread(target=server.serve_forever).start()
