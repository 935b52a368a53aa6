"""What the tests run in a sandbox. Each function takes the ports of `sites.py`."""

import asyncio
import hashlib
import http.client
import json
import os
import socket
import ssl
import urllib.request
from urllib.parse import urlsplit

UPLOAD = bytes(range(256)) * 20_000


def trust(pem):
    with open("authority.pem", "w") as file:
        file.write(pem)
    os.environ["SSL_CERT_FILE"] = os.environ["REQUESTS_CA_BUNDLE"] = os.path.abspath("authority.pem")


def _sites(ports):
    return [f"{scheme}://localhost:{ports[scheme]}" for scheme in ("http", "https")]


def _by_urllib(url, body=None):
    with urllib.request.urlopen(url, body) as response:
        return response.read()


def _outcome(url, body=None):
    try:
        _by_urllib(url, body)
    except OSError as error:
        return str(error)
    return "reached"


def _to_proxy():
    proxy = urlsplit(os.environ["HTTPS_PROXY"])
    return socket.create_connection((proxy.hostname, proxy.port))


def _tunnel(port):
    connection = _to_proxy()
    connection.sendall(f"CONNECT localhost:{port} HTTP/1.1\r\n\r\n".encode())
    assert connection.recv(4096).startswith(b"HTTP/1.1 200")
    return connection


def stock_clients(ports):
    import httpx  # noqa: PLC0415 - only this test's environment has them
    import requests  # noqa: PLC0415

    async def at_once(url):
        async with httpx.AsyncClient(timeout=None) as client:
            return (await asyncio.gather(*(client.post(url, content=UPLOAD) for _ in range(3))))[-1].content

    async def by_asyncio():
        reader, writer = await asyncio.open_connection(sock=_to_proxy())
        head = f"POST {_sites(ports)[0]}/ HTTP/1.0\r\nContent-Length: {len(UPLOAD)}\r\n\r\n"
        writer.writelines([head.encode(), UPLOAD])
        return (await reader.read()).partition(b"\r\n\r\n")[2]

    echoes = []
    for site in reversed(_sites(ports)):
        echoes += [
            _by_urllib(site, UPLOAD),
            requests.post(site, UPLOAD).content,
            requests.post(site, iter([UPLOAD[:7], UPLOAD[7:]])).content,
            httpx.post(site, content=UPLOAD, timeout=None).content,
            asyncio.run(at_once(site)),
        ]
        assert len(requests.get(f"{site}/large").content) == 8 << 20
        assert requests.head(f"{site}/large").headers["Content-Length"] == str(8 << 20)
        with requests.Session() as session:
            assert len({session.get(site).json()["peer"] for _ in range(3)}) == 1
    echoes.append(asyncio.run(by_asyncio()))
    return [json.loads(echo)["sha256"] == hashlib.sha256(UPLOAD).hexdigest() for echo in echoes]


def tables(ports):
    import pandas as pd  # noqa: PLC0415 - only this test's environment has it

    return [int(pd.read_csv(f"{site}/table.csv")["visits"].sum()) for site in _sites(ports)]


def streamed(ports):
    site = _sites(ports)[0]
    with urllib.request.urlopen(f"{site}/slowly") as response:
        first = response.readline()
        _by_urllib(f"{site}/go-on")
        return (first + response.read()).decode()


def headers(ports):
    sent = {"Host": "other.localhost", "Connection": "X-Hop", "X-Hop": "1", "Proxy-Authorization": "x", "X-KEPT": "1"}
    connection = http.client.HTTPConnection("127.0.0.1", ports["http"])
    connection.request("GET", f"{_sites(ports)[0]}/a%20b?c=d", headers=sent)
    return json.load(connection.getresponse())


def fetch(ports, *urls):
    return [_outcome(url.format(**ports)) for url in urls]


def refused_upload(ports):
    return _outcome(_sites(ports)[0], UPLOAD)


def without_the_proxy(ports, host):
    connection = http.client.HTTPConnection(host, ports["http"])
    connection.request("GET", "/")
    return connection.getresponse().status


def other_protocols(ports):
    bare, tunnel, upgrade = _to_proxy(), _tunnel(ports["mail"]), _to_proxy()
    bare.sendall(b"\0\0\0\x08HELO")
    tunnel.sendall(b"HELO sandbox\r\n")
    upgrade.sendall(f"GET {_sites(ports)[0]}/ HTTP/1.1\r\nConnection: upgrade\r\nUpgrade: websocket\r\n\r\n".encode())
    return [connection.recv(4096).decode() for connection in (bare, tunnel, upgrade)]


def handshake(ports, server, name):
    try:
        ssl.create_default_context().wrap_socket(_tunnel(ports[server]), server_hostname=name)
    except ssl.SSLError as error:
        return error.reason
    return "reached"


def many_destinations(ports):
    connection, rules = http.client.HTTPConnection("127.0.0.1", ports["http"]), []
    for number in [*range(1005), 0]:
        connection.request("GET", f"http://n{number}.localhost:{ports['http']}/")
        response = connection.getresponse()
        response.read()
        rules.append(response.headers["Coilpen-Blocked-Rule"])
    return [rules.count("too_many_destinations"), rules[-1]]
