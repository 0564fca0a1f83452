"""What the nodes asked a registry for, and what it answered."""

import contextlib
import re
import threading
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime

from urllib3.exceptions import HTTPError

from kindpull._docker.engine import docker_errors, engine
from kindpull._host.errors import InfrastructureError
from kindpull._host.waiting import NotYet, wait_for

_LINE = re.compile(
    r'(?P<time>\S+) (?P<client>\S+) .*?"(?P<method>[A-Z]+) '
    r'/v2/(?P<repository>\S+)/manifests/(?P<version>[^?\s]+)\S* \S+" (?P<status>\d+) .*"containerd/'
)
_MARKER = re.compile(r"/v2/\?(marker=\w+)")


@dataclass(frozen=True)
class Request:
    """A node's request for a manifest. Every pull starts with one, and a cache hit makes none."""

    time: datetime
    client: str
    method: str
    repository: str
    version: str
    status: int

    def __str__(self) -> str:
        return f"{self.method} {self.repository}:{self.version} from {self.client}: {self.status}"


def parse(line: str) -> Request | None:
    if not (found := _LINE.match(line)):
        return None
    time = datetime.fromisoformat(found["time"])
    client, method, repository, version = found.group("client", "method", "repository", "version")
    return Request(time, client, method, repository, version, int(found["status"]))


class AccessLog:
    """Follows a registry container's log from now on."""

    def __init__(self, container: str, send: Callable[[str], object]) -> None:
        """`send` makes a request of the registry with the given query."""
        self._container = container
        self._send = send
        self._requests: defaultdict[tuple[str, str], list[Request]] = defaultdict(list)
        self._markers: dict[str, threading.Event] = {}
        with docker_errors(f"follow the log of {container}"):
            self._stream = engine().api.logs(
                container, stderr=False, stream=True, follow=True, timestamps=True, tail=0
            )
        self._reader = threading.Thread(target=self._read, args=[self._stream], daemon=True)
        self._reader.start()
        self._catch_up()

    def requests(self, repository: str, version: str) -> list[Request]:
        """Every request so far for this tag or digest. Raises if the registry is down."""
        self._catch_up()
        return list(self._requests.get((repository, version), ()))

    def replay(self) -> None:
        """Also take in what was logged before this object was made."""
        with docker_errors(f"read the log of {self._container}"):
            lines = engine().api.logs(self._container, stderr=False, timestamps=True)
        for request in filter(None, map(parse, lines.decode(errors="replace").splitlines())):
            if request not in (known := self._requests[request.repository, request.version]):
                known.append(request)

    def close(self) -> None:
        with contextlib.suppress(OSError, AttributeError):  # the stream may have ended already
            self._stream.close()

    def _catch_up(self) -> None:
        """The log lags, so silence proves nothing until a request of our own has come through."""
        marker = f"marker={uuid.uuid4().hex}"
        arrived = self._markers[marker] = threading.Event()

        def attempt() -> None:
            self._send(marker)
            if not self._reader.is_alive():
                raise InfrastructureError(f"The registry {self._container} stopped during the run.")
            if not arrived.wait(0.25):
                raise NotYet("a request that it answered is not in its log")

        try:
            wait_for(f"the access log of {self._container}", attempt, timeout=30, interval=0)
        finally:
            del self._markers[marker]

    def _read(self, chunks: Iterable[bytes]) -> None:
        # _catch_up() reports a stream that has ended. http.client raises the last two if another
        # thread closes it during a read.
        with contextlib.suppress(OSError, HTTPError, ValueError, AttributeError):
            for chunk in chunks:
                for line in chunk.decode(errors="replace").splitlines():
                    if request := parse(line):
                        self._requests[request.repository, request.version].append(request)
                    elif (found := _MARKER.search(line)) and (it := self._markers.get(found[1])):
                        it.set()
