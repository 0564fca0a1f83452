"""Sends one request along a route, and says in plain words why that failed."""

import contextlib
import functools
import os
import ssl
from collections.abc import Mapping
from http.client import HTTPException
from pathlib import Path
from urllib.parse import unquote

import urllib3
from urllib3 import exceptions

from kindpull._asking.addresses import Route
from kindpull._asking.messages import Origin, Response, Url
from kindpull._asking.replies import Answer, NoVerdict
from kindpull._asking.threads import MOST_AT_ONCE, within

_MOST_BYTES = 2**20


class Unreachable(NoVerdict):
    """Further requests to the host would probably fare no better."""


class Closed(Unreachable):
    """Nothing listens on the port."""


class Dropped(NoVerdict):
    """The host hung up, or spoke another protocol."""


class Connections:
    def __init__(self, origin: Origin, route: Route, timeout: float) -> None:
        self._timeout = timeout
        # Half of the time is left for a second address.
        limits = urllib3.Timeout(connect=timeout / 2, read=timeout)
        self._pools = _pools(origin, route, timeout=limits, maxsize=MOST_AT_ONCE)

    def send(self, method: str, url: Url, headers: Mapping[str, str]) -> Response:
        """The library's messages are left out, since they may quote a server or a proxy's login."""
        try:
            return within(self._timeout, lambda: self._send_to_any(method, url, headers))
        except exceptions.ProxyError as error:
            if isinstance(error.original_error, ConnectionResetError):  # also within a tunnel
                raise Dropped("broke off the connection") from None
            raise Unreachable("cannot be reached through the proxy", Answer.OUT_OF_REACH) from None
        except exceptions.NewConnectionError:
            raise Closed("does not accept a connection") from None
        except (TimeoutError, exceptions.TimeoutError):
            raise Unreachable(f"did not answer within {self._timeout:g} s") from None
        except (exceptions.HTTPError, HTTPException, OSError, ValueError) as error:
            if any(isinstance(each, ssl.SSLCertVerificationError) for each in error.args):
                raise Unreachable("has a certificate that is not trusted here") from None
            raise Dropped("broke off the connection, or does not speak HTTPS") from None

    def _send_to_any(self, method: str, url: Url, headers: Mapping[str, str]) -> Response:
        *others, last = pools = self._pools
        for index, pool in enumerate(others, 1):
            try:
                return _send(pool, method, url, headers)
            except exceptions.ConnectTimeoutError:  # or refused, so nothing has been sent
                self._pools = pools[index:] + pools[:index]
        return _send(last, method, url, headers)


def _send(
    pool: urllib3.HTTPConnectionPool, method: str, url: Url, headers: Mapping[str, str]
) -> Response:
    response = pool.urlopen(
        method,
        url.target,
        headers={"Host": url.origin.authority, "User-Agent": "kindpull", **headers},
        retries=False,
        redirect=False,
        assert_same_host=False,
        preload_content=False,
    )
    body = response.read(_MOST_BYTES, decode_content=False)
    if response.read(1, decode_content=False):
        response.close()
    response.release_conn()
    return Response(method, url, response.status, response.headers, body)


def _pools(
    origin: Origin, route: Route, *, timeout: urllib3.Timeout, maxsize: int
) -> list[urllib3.HTTPConnectionPool]:
    if origin.scheme == "http":
        return [
            urllib3.HTTPConnectionPool(str(each), origin.port, timeout, maxsize)
            for each in route.addresses
        ]
    trusted = _authorities(os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR"))
    if route.proxy:
        manager = _proxy_manager(route.proxy, trusted, timeout, maxsize)
        return [manager.connection_from_url(f"https://{origin.authority}")]
    return [
        urllib3.HTTPSConnectionPool(
            str(each),
            origin.port,
            timeout,
            maxsize,
            ssl_context=trusted,
            server_hostname=origin.host,
        )
        for each in route.addresses
    ]


def _proxy_manager(
    proxy: str, trusted: ssl.SSLContext, timeout: urllib3.Timeout, maxsize: int
) -> urllib3.ProxyManager:
    try:
        url = urllib3.util.parse_url(proxy if "://" in proxy else f"http://{proxy}")
        login = url.auth and unquote(url.auth, "latin-1")
        if url.host:
            return urllib3.ProxyManager(
                url._replace(auth=None).url,
                proxy_headers=urllib3.make_headers(proxy_basic_auth=login),
                proxy_ssl_context=trusted,
                ssl_context=trusted,
                timeout=timeout,
                maxsize=maxsize,
            )
    except ValueError:
        pass
    raise NoVerdict(
        "needs a proxy, and HTTPS_PROXY names no HTTP or HTTPS one", Answer.OUT_OF_REACH
    )


@functools.cache
def _authorities(_file: str | None, folders: str | None) -> ssl.SSLContext:
    """OpenSSL reads the file itself. In a folder it finds only hashed names, and Go finds all."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    context.load_default_certs()
    for folder in filter(None, (folders or "").split(os.pathsep)):
        for file in {each.resolve() for each in Path(folder).glob("*") if each.is_file()}:
            with contextlib.suppress(OSError):
                context.load_verify_locations(file)
    return context
