"""Sends GET requests through kubectl's proxy, with pagination and with retries."""

import contextlib
import http.client
import json
import logging
import re
import socket
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from email.message import Message
from pathlib import Path
from urllib.parse import urlencode

from kindpull._audit.live.kubeconfig import Connection
from kindpull._audit.live.proxy import LOG_IN_AGAIN, PluginError
from kindpull._host.errors import InfrastructureError
from kindpull._objects.trees import Tree, dig, mapping, mappings, text

_PAGE_SIZE = 500
_MAX_RESTARTS = 3
_MAX_RETRIES = 10
_DROPPED = re.compile(r"EOF$|connection reset|GOAWAY")

_log = logging.getLogger(__name__)


class ApiStatusError(InfrastructureError):
    def __init__(self, status: int, body: Tree, path: str, message: str) -> None:
        super().__init__(f"The API server answered {status} to GET {path}. {message}")
        self.status, self.body = status, body


@dataclass(frozen=True)
class _Answer:
    status: int
    headers: Message
    content: bytes

    @property
    def kubectl_error(self) -> str:
        """Why kubectl got no answer. It then gives a 500 in plain text, with no Audit-Id."""
        is_plain = self.headers.get("Content-Type", "").startswith("text/plain")
        is_own = self.status == 500 and is_plain and "Audit-Id" not in self.headers
        return self.content.decode(errors="replace").strip() if is_own else ""


class ApiReader:
    def __init__(self, connection: Connection, proxy_socket: Path, timeout: float) -> None:
        self._socket, self._timeout = proxy_socket, timeout
        self._server, self._redact = connection.server, connection.redact
        self._was_let_in = False

    def pages(self, path: str, selector: str = "") -> Iterator[tuple[list[Tree], int | None]]:
        """Yield each page's new items, and its remainingItemCount if the server gives one."""
        token, restarts = "", 0
        last, done_up_to = "", ""
        while True:
            query = {"limit": str(_PAGE_SIZE), "continue": token, "fieldSelector": selector}
            try:
                page = self.get(path, {key: value for key, value in query.items() if value})
            except ApiStatusError as error:
                if error.status != 410 or not token:
                    raise
                if restarts == _MAX_RESTARTS:
                    raise InfrastructureError(
                        f"The list {path} keeps expiring before its end.",
                        "Audit fewer namespaces at a time, with -n.",
                    ) from None
                # The server usually offers a token that goes on from the same place.
                token, done_up_to = text(error.body, "metadata", "continue"), last
                restarts += not token
                continue
            if "items" not in page:
                raise InfrastructureError(f"{self._server} answered GET {path} with no list.")
            items = [each for each in mappings(page, "items") if _list_key(each) > done_up_to]
            last = _list_key(items[-1]) if items else last
            yield items, dig(page, "metadata", "remainingItemCount")
            if not (token := text(page, "metadata", "continue")):
                return

    def get(self, path: str, query: Mapping[str, str] | None = None) -> Tree:
        for retries in range(_MAX_RETRIES + 1):
            answer = self._send(f"{path}?{urlencode(query)}" if query else path)
            _log.debug("api GET %s: %d", path, answer.status)
            if retries == _MAX_RETRIES or (delay := self._retry_delay(answer, retries)) is None:
                break
            time.sleep(min(delay, self._timeout))
        if answer.status != 200:
            raise self._error(answer, path)
        self._was_let_in = True
        try:
            return mapping(json.loads(answer.content))
        except ValueError:
            raise InfrastructureError(f"{self._server} does not answer as an API server.") from None

    def _send(self, target: str) -> _Answer:
        with contextlib.closing(http.client.HTTPConnection("localhost")) as proxy:
            proxy.sock = socket.socket(socket.AF_UNIX)
            proxy.sock.settimeout(self._timeout)
            try:
                proxy.sock.connect(str(self._socket))
                proxy.putrequest("GET", target, skip_accept_encoding=True)  # kubectl asks for gzip
                proxy.putheader("Accept", "application/json")
                proxy.endheaders()
                response = proxy.getresponse()
                return _Answer(response.status, response.headers, response.read())
            except TimeoutError:
                raise self._unreachable(f"no login or answer in {self._timeout:g} s") from None
            except (http.client.HTTPException, OSError):
                raise self._unreachable("the connection broke during an answer") from None

    def _retry_delay(self, answer: _Answer, retries: int) -> float | None:
        """Return the seconds to wait before asking again, or None if this answer stands."""
        after = answer.headers.get("Retry-After", "")
        if answer.status == 429 or (answer.status >= 500 and after):
            return int(after) if after.isdecimal() else 1
        has_new_login = answer.status == 401 and self._was_let_in  # kubectl has rerun the plugin
        return (
            0 if not retries and (has_new_login or _DROPPED.search(answer.kubectl_error)) else None
        )

    def _error(self, answer: _Answer, path: str) -> InfrastructureError:
        if why := self._redact(answer.kubectl_error):
            if why.startswith(prefix := "getting credentials: "):
                cause = why.removeprefix(prefix).removeprefix("exec: ")
                return PluginError(f"The kubeconfig's login plugin failed: {cause}", LOG_IN_AGAIN)
            if re.search("oidc|refresh.token", why.partition(":")[0]):
                return InfrastructureError(f"The login could not be refreshed: {why}", LOG_IN_AGAIN)
            return self._unreachable(why)
        try:
            body = mapping(json.loads(answer.content))
        except ValueError:
            body = {}
        message = self._redact(text(body, "message"))
        if answer.status == 401 or '"system:anonymous"' in message:
            cause = f"{self._server} does not accept this login. It may have expired."
            return InfrastructureError(cause, LOG_IN_AGAIN)
        return ApiStatusError(answer.status, body, path, message)

    def _unreachable(self, reason: str) -> InfrastructureError:
        return InfrastructureError(
            f"Cannot reach {self._server}: {reason}.",
            "Check the context and your network, or audit a dump with --from.",
        )


def _list_key(item: Tree) -> str:
    """Return the key by which the API server orders a list."""
    return f"{text(item, 'metadata', 'namespace')}/{text(item, 'metadata', 'name')}"
