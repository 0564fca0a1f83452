"""An API server and a proxy on loopback, for kubectl to talk to."""

import base64
import contextlib
import functools
import gzip
import json
import select
import socket
import socketserver
import ssl
import threading
from http.server import BaseHTTPRequestHandler
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

import trustme

TOKEN = "example-only-token"


def listed(*items, more=""):
    return 200, {"items": items, "metadata": {"continue": more}}


@functools.cache
def authority():
    return trustme.CA()


class _Loopback(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, handler):
        super().__init__(("127.0.0.1", 0), handler)
        self.port = self.server_address[1]

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01]).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Api(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def do_GET(self):
        url, sent = urlsplit(self.path), self.rfile.read(int(self.headers["Content-Length"] or 0))
        query = dict(parse_qsl(url.query or sent.decode()))
        self.server.asked.append(
            SimpleNamespace(method=self.command, path=url.path, query=query, headers=self.headers)
        )
        answers = self.server.answers.get(url.path) or [listed()]
        if (answer := answers.pop(0) if answers[1:] else answers[0]) == "hang up":
            return
        status, body, headers = (*answer, {})[:3]
        content = json.dumps(body).encode()
        if self.headers["Accept-Encoding"] == "gzip":
            content, headers = gzip.compress(content), headers | {"Content-Encoding": "gzip"}
        self.send_response(status)
        usual = {"Content-Type": "application/json", "Content-Length": len(content)}
        for name, value in (usual | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_GET

    def log_message(self, *_):
        pass


class ApiServer(_Loopback):
    """`answers` has a path's answers in turn, and the last one stays.

    It speaks TLS, since kubectl sends no login without it.
    """

    def __init__(self):
        super().__init__(_Api)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority().issue_cert("127.0.0.1").configure_cert(context)
        self.socket = context.wrap_socket(self.socket, server_side=True)
        self.answers, self.asked, self.url = {}, [], f"https://127.0.0.1:{self.port}"
        self.certificate = base64.b64encode(authority().cert_pem.bytes()).decode()

    def kubeconfig(self, folder, name="mine", user=None, cluster=None, current=True):
        cluster = {"server": self.url, "certificate-authority-data": self.certificate} | (
            cluster or {}
        )
        config = {
            "current-context": name * current,
            "contexts": [
                {"name": name, "context": {"cluster": name, "user": name, "namespace": "own"}}
            ],
            "clusters": [{"name": name, "cluster": cluster}],
            "users": [{"name": name, "user": {"token": TOKEN} if user is None else user}],
        }
        (folder / name).write_text(json.dumps(config))
        return str(folder / name)

    def seen(self, header):
        return {each.headers[header] for each in self.asked}


class _Tunnel(socketserver.StreamRequestHandler):
    def handle(self):
        is_socks = self.rfile.peek(1)[:1] == b"\5"
        self.server.logins.add(self._socks_login() if is_socks else self._http_login())
        with (
            socket.create_connection(("127.0.0.1", self.server.target)) as far,
            contextlib.suppress(ConnectionError),
        ):
            other = {far: self.request, self.request: far}
            while data := (ready := select.select([*other], [], [])[0][0]).recv(65536):
                other[ready].sendall(data)

    def _socks_login(self):
        def counted():
            return self.rfile.read(self.rfile.read(1)[0])

        self.rfile.read(1)
        counted()
        self.wfile.write(b"\5\2")
        self.rfile.read(1)
        login = counted() + b":" + counted()
        self.wfile.write(b"\1\0")
        self.rfile.read(10)
        self.wfile.write(b"\5\0\0\1" + bytes(6))
        return login.decode()

    def _http_login(self):
        [line] = (each for each in iter(self.rfile.readline, b"\r\n") if b"Authorization" in each)
        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        return base64.b64decode(line.split()[-1]).decode()


class Tunnel(_Loopback):
    """A SOCKS5 and HTTP proxy that notes each login, and leads only to one server."""

    def __init__(self, server):
        super().__init__(_Tunnel)
        self.target, self.logins = server.port, set()
