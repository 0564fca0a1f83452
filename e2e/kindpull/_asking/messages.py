"""Addresses on the web, responses, and the challenges in them."""

import contextlib
import re
from dataclasses import dataclass, field
from urllib.parse import urljoin

from urllib3 import HTTPHeaderDict
from urllib3.util import parse_url

from kindpull._asking.replies import NoVerdict

_PORTS = {"https": 443, "http": 80}
_WORD = r"[\w!#$%&'*+.^`|~-]+"
# A parameter, or else a word that begins a challenge. Commas divide both (RFC 9110, 11.6.1).
_PART = re.compile(rf'({_WORD})(?:\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]*)))?')


@dataclass(frozen=True)
class Origin:
    scheme: str
    host: str
    """In lower case, and with no brackets."""
    port: int

    @property
    def authority(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return host if self.port == _PORTS[self.scheme] else f"{host}:{self.port}"


@dataclass(frozen=True)
class Url:
    origin: Origin
    target: str = field(repr=False)
    """The path and the query."""

    @classmethod
    def parse(cls, text: str, base: "Url | None" = None) -> "Url":
        """Any login in the text is dropped."""
        with contextlib.suppress(ValueError):
            url = parse_url(urljoin(str(base), text) if base else text)
            if url.scheme in _PORTS and url.host and url.port != 0:
                host, port = url.host.strip("[]").rstrip("."), url.port or _PORTS[url.scheme]
                return cls(Origin(url.scheme, host, port), url.request_uri)
        raise NoVerdict("has no valid address")

    def __str__(self) -> str:
        return f"{self.origin.scheme}://{self.origin.authority}{self.target}"


@dataclass(frozen=True)
class Challenge:
    scheme: str
    """In lower case, as are the names of the parameters."""
    parameters: dict[str, str]


@dataclass(frozen=True)
class Response:
    method: str
    url: Url
    status: int
    headers: HTTPHeaderDict = field(repr=False)
    body: bytes = field(repr=False)
    is_of_another_host: bool = False
    """A redirect has led away from the host that was asked, and left any login behind."""

    @property
    def media_type(self) -> str:
        return self.headers.get("Content-Type", "").partition(";")[0].strip().lower()

    @property
    def challenge(self) -> Challenge | None:
        """The one that containerd would answer: Bearer before Basic."""
        headers = self.headers.getlist("WWW-Authenticate") if self.status == 401 else []
        found = [each for header in headers for each in parse_challenges(header)]
        return next((c for name in ("bearer", "basic") for c in found if c.scheme == name), None)


def parse_challenges(header: str) -> list[Challenge]:
    found: list[Challenge] = []
    for part in _PART.finditer(header):
        name, quoted, bare = part.groups()
        if quoted is None and bare is None:
            found.append(Challenge(name.lower(), {}))
        elif found:
            found[-1].parameters[name.lower()] = bare or re.sub(r"\\(.)", r"\1", quoted or "")
    return found
