"""Fixtures for the tests of `_asking`. Under them nothing connects but to the test's own mocks."""

import contextlib
import socket
import ssl

import pytest
import trustme

from kindpull._asking import addresses
from kindpull._objects.credentials import Credentials
from support.registries import MockProxy, MockRegistry

GOOD, WRONG = Credentials("ann", "right-Passw0rd"), Credentials("ann", "wrong-Passw0rd")
NAMES = ("127.0.0.1", "localhost", "r.example", "auth.example", "registry-1.docker.io")


class Mocks(contextlib.ExitStack):
    def __init__(self, monkeypatch, certified):
        super().__init__()
        self._monkeypatch, (self._tls, self.authority) = monkeypatch, certified
        self.own, self.strays = set(), []

    def start(self, server):
        self.own.add(server.server_address)
        return self.enter_context(server)

    def registry(self, scheme="Bearer", *, tls=False, **more):
        given = {"public": ["open:1"], "private": ["app:1"], "logins": {"ann": GOOD.password}}
        return self.start(MockRegistry(scheme, tls=self._tls if tls else None, **given | more))

    def behind_a_proxy(self, *hosts, scheme="Bearer", **more):
        """Return a registry under these names, which count as public, and the proxy to it."""
        registry = self.registry(scheme, tls=True, **more)
        registry.realm = f"https://{hosts[-1]}/token"
        proxy = self.start(MockProxy({f"{each}:443": registry for each in hosts}))
        self.use_proxies(https=f"http://{proxy.host}")
        return registry, proxy

    def use_proxies(self, **proxies):
        self._monkeypatch.setattr(addresses, "getproxies", lambda: proxies)

    def resolve(self, look_up):
        """Have names resolve to the addresses that this function gives."""

        def getaddrinfo(host, port, **_):
            return [(0, 0, 0, "", (each, port)) for each in look_up(host)]

        self._monkeypatch.setattr(addresses, "getaddrinfo", getaddrinfo)


@pytest.fixture(scope="session")
def certified(tmp_path_factory):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(*NAMES).configure_cert(context)
    file = tmp_path_factory.mktemp("authority") / "own.crt"
    authority.cert_pem.write_to_path(file)
    return context, file


@pytest.fixture(autouse=True)
def mocks(monkeypatch, certified):
    """Any other connection is stopped before it is made, and fails the test."""
    connect = socket.socket.connect

    def connect_to_a_mock(self, address):
        if address not in started.own:
            started.strays.append(address)
            raise ConnectionRefusedError
        connect(self, address)

    with Mocks(monkeypatch, certified) as started:
        monkeypatch.setattr(socket.socket, "connect", connect_to_a_mock)
        monkeypatch.setenv("SSL_CERT_FILE", str(started.authority))
        monkeypatch.delenv("SSL_CERT_DIR", raising=False)
        yield started
    assert started.strays == []


def on(prefix, *response):
    """An `intercept` that answers the requests whose path, or Authorization, begins like this."""

    def intercept(request):
        places = request.path, request.headers.get("Authorization", "")
        return response if any(each.startswith(prefix) for each in places) else None

    return intercept
