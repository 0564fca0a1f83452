"""An image registry on loopback, for `--online`.

with MockRegistry(public=["open:1"], private=["app:1"], logins={"ann": "secret"}) as registry:
    check(deployment("api", registry.image("app:1")), "--online")
"""

import base64
import http.server
import json
import re
import secrets
import select
import socket
import ssl
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import parse_qs, urlsplit

import jwt
import pytest

from kindpull._asking import addresses

MANIFEST = {"Content-Type": "application/vnd.oci.image.index.v1+json"}
JSON = {"Content-Type": "application/json"}
_TLS_HANDSHAKE = b"\x16"


@pytest.fixture(autouse=True)
def _only_loopback_resolves(monkeypatch):
    """`--online` finds no registry but those that a test has started, and no proxy."""

    def resolve(host, port, *more, **options):
        if host not in ("localhost", "127.0.0.1") or port in (80, 443):
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return socket.getaddrinfo("127.0.0.1", port, *more, **options)

    monkeypatch.setattr(addresses, "getaddrinfo", resolve)
    monkeypatch.setattr(addresses, "getproxies", dict)


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    """With its query."""
    headers: dict[str, str]

    @property
    def login(self):
        """The user's name and password, if it carries them."""
        scheme, _, value = self.headers.get("Authorization", "").partition(" ")
        return tuple(base64.b64decode(value).decode().split(":", 1)) if scheme == "Basic" else None


class _Server(http.server.ThreadingHTTPServer):
    request_queue_size = 128

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """A client may hang up, or refuse the certificate."""


class MockRegistry(_Server):
    """Images are `PATH:TAG` or `PATH@DIGEST`. Every attribute may be changed while it runs.

    With no right to a repository, a private image and a missing one look alike.
    """

    def __init__(
        self, scheme="Bearer", *, public=(), private=(), logins=None, rights=None, tls=None
    ):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.scheme = scheme
        """Basic or Bearer. Under Basic, a login is not looked at for a public image."""
        self.public, self.private = set(public), set(private)
        self.logins = dict(logins or {})
        """Each user's password."""
        self.rights = dict(rights or {})
        """The only repositories that a user may pull. One who is not here may pull all."""
        self.tls: ssl.SSLContext | None = tls
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"{'https' if tls else 'http'}://{self.host}"
        self.realm = f"{self.url}/token"
        self.requests: list[Request] = []
        self.tokens: dict[str, set[str]] = {}
        self.delay = 0.0
        self.intercept: Callable[[Request], tuple | None] = lambda request: None
        """May answer in the registry's place, with a status and perhaps headers and a body."""

    def image(self, name):
        return f"{self.host}/{name}"

    @property
    def logins_sent(self):
        return [each.login for each in self.requests if each.login]

    def finish_request(self, request, client_address):
        request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if self.tls:
            with self.tls.wrap_socket(request, server_side=True) as wrapped:
                super().finish_request(wrapped, client_address)
        elif request.recv(1, socket.MSG_PEEK) == _TLS_HANDSHAKE:
            request.recv(2**16)
            request.sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n")  # as Go's server does
        else:
            super().finish_request(request, client_address)

    def answer(self, request):
        url = urlsplit(request.path)
        if url.path == "/token":
            return self._token(request.login, parse_qs(url.query).get("scope", []))
        if found := re.fullmatch(r"/v2/(.+)/manifests/(.+)", url.path):
            return self._manifest(request, *found.groups())
        return (404,)

    def _may_pull(self, login, repository):
        if any(re.split("[:@]", each)[0] == repository for each in self.public):
            return True
        return self._knows(login) and repository in self.rights.get(login[0], [repository])

    def _knows(self, login):
        return login is not None and self.logins.get(login[0]) == login[1]

    def _token(self, login, scopes):
        if login and not self._knows(login):
            return 401, JSON, b'{"details": "incorrect username or password"}'
        claims = {"sub": login[0] if login else "", "jti": secrets.token_hex()}
        token, wanted = jwt.encode(claims, None, "none"), (each.split(":")[1] for each in scopes)
        self.tokens[token] = {each for each in wanted if self._may_pull(login, each)}
        return 200, JSON, json.dumps({"token": token}).encode()

    def _manifest(self, request, repository, version):
        if self.scheme == "Basic":
            if self._knows(request.login) and not self._may_pull(request.login, repository):
                return 403, JSON
            is_allowed, challenge = self._may_pull(request.login, repository), 'Basic realm="mock"'
        else:
            token = request.headers.get("Authorization", "").removeprefix("Bearer ")
            is_allowed = repository in self.tokens.get(token, ())
            challenge = f'Bearer realm="{self.realm}",service="mock"'
            challenge += f',scope="repository:{repository}:pull"'
            challenge += ',error="insufficient_scope"' if token in self.tokens else ""
        if not is_allowed:
            return 401, JSON | {"WWW-Authenticate": challenge}
        name = f"{repository}{'@' if ':' in version else ':'}{version}"
        return (
            (200, MANIFEST, b"{}") if name in self.public or name in self.private else (404, JSON)
        )


class _Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        request = Request(self.command, self.path, dict(self.headers))
        self.server.requests.append(request)
        time.sleep(self.server.delay)
        self._send(*(self.server.intercept(request) or self.server.answer(request)))

    do_HEAD = do_GET

    def _send(self, status, headers=None, body=b""):
        """A body that is not bytes is an iterable of them, sent with no length."""
        is_whole = isinstance(body, bytes)
        self.send_response(status)
        framing = {"Content-Length": len(body)} if is_whole else {"Connection": "close"}
        for name, value in (framing | (headers or {})).items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.writelines([body] if is_whole else body)

    def log_message(self, *_):
        pass


class MockProxy(_Server):
    """Leads each `HOST:PORT` of `routes` to a mock with no look-up, and refuses the rest."""

    def __init__(self, routes):
        super().__init__(("127.0.0.1", 0), _Tunnel)
        self.routes, self.requests = routes, []
        self.host = f"127.0.0.1:{self.server_port}"


class _Tunnel(http.server.BaseHTTPRequestHandler):
    def do_CONNECT(self):
        self.server.requests.append(Request(self.command, self.path, dict(self.headers)))
        registry = self.server.routes.get(self.path)
        self.send_response(200 if registry else 403)
        self.end_headers()
        if registry:
            with socket.create_connection(registry.server_address) as onward:
                other = {self.connection: onward, onward: self.connection}
                while data := (ready := select.select(other, [], [])[0][0]).recv(2**16):
                    other[ready].sendall(data)

    def log_message(self, *_):
        pass
