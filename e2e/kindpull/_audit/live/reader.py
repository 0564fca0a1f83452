"""Sends GET requests to an API server, with pagination and with retries when throttled."""

import json
import logging
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

import urllib3
from kubernetes.client import ApiClient
from kubernetes.client.exceptions import ApiException
from kubernetes.dynamic import DynamicClient

from kindpull._audit.live.kubeconfig import LOG_IN_AGAIN, Connection
from kindpull._host.errors import InfrastructureError
from kindpull._objects.trees import Tree, dig, mapping, mappings, text

_PAGE_SIZE = 500
_MAX_RESTARTS = 3
_CONNECT_SECONDS = 10
_RETRIES = urllib3.Retry(
    total=10,
    connect=0,
    read=1,
    other=0,
    redirect=False,
    status_forcelist=[429],
    backoff_factor=0.1,
    raise_on_status=False,
)
"""A throttled request is retried after the time that Retry-After gives."""

_log = logging.getLogger(__name__)


class ApiStatusError(InfrastructureError):
    def __init__(self, status: int, body: Tree, path: str) -> None:
        super().__init__(f"The API server answered {status} to GET {path}. {text(body, 'message')}")
        self.status, self.body = status, body


class ApiReader:
    def __init__(self, connection: Connection, timeout: float) -> None:
        connection.configuration.retries = _RETRIES
        self._client = DynamicClient(
            ApiClient(connection.configuration), discoverer=lambda *_: None
        )
        self._server, self._timeout = connection.server, timeout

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
        try:
            with warnings.catch_warnings(action="ignore", category=urllib3.exceptions.HTTPWarning):
                response = self._client.request(
                    "GET",
                    path,
                    query_params=list((query or {}).items()),
                    header_params={"Accept-Encoding": "gzip"},
                    serialize=False,
                    _request_timeout=(_CONNECT_SECONDS, self._timeout),
                )
            _log.debug("api GET %s: %d", path, response.status)
            return mapping(json.loads(response.data))
        except ApiException as error:
            _log.debug("api GET %s: %d", path, error.status)
            raise self._api_error(error, path) from None
        except urllib3.exceptions.ProtocolError:
            raise self._unreachable("the connection broke during an answer") from None
        except (urllib3.exceptions.HTTPError, OSError) as error:
            raise self._unreachable(getattr(error, "reason", error)) from None
        except ValueError:
            raise InfrastructureError(f"{self._server} does not answer as an API server.") from None

    def _api_error(self, error: Any, path: str) -> InfrastructureError:
        try:
            body = mapping(json.loads(error.body))
        except (ValueError, TypeError):
            body = {}
        if error.status == 401 or '"system:anonymous"' in text(body, "message"):
            cause = f"{self._server} does not accept this login. It may have expired."
            return InfrastructureError(cause, LOG_IN_AGAIN)
        if not error.status:
            return self._unreachable(error.reason)
        return ApiStatusError(error.status, body, path)

    def _unreachable(self, reason: object) -> InfrastructureError:
        detail = str(reason).rpartition(": ")[2].strip("'\")") or type(reason).__name__
        return InfrastructureError(
            f"Cannot reach {self._server}: {detail}.",
            "Check the context and your network, or audit a dump with --from.",
        )


def _list_key(item: Tree) -> str:
    """Return the key by which the API server orders a list."""
    return f"{text(item, 'metadata', 'namespace')}/{text(item, 'metadata', 'name')}"
