"""What fetches from Helm's and Git's repositories share: a cache, retries, and their failures."""

import hashlib
import re
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path
from typing import TypeVar

import tenacity

from kindpull._config.options import Options
from kindpull._host.commands import CommandError
from kindpull._host.errors import FetchError
from kindpull._host.folders import cache_folder

_ATTEMPTS = 3
_FIRST_PAUSE_SECONDS = 0.3
_LOGIN = re.compile(r"(?<=://)[^/\s]*@")
_QUERY = re.compile(r"\?[^\s\"']+")
_STATUS = r"(?:: |status code |error: |HTTP )"

T = TypeVar("T")


class Trouble(Enum):
    """Each value completes "the repository", and is followed by a remedy."""

    SLOW = "did not answer in time", "Try again, or allow more time with --timeout."
    DOWN = "cannot be reached", "Try again, or supply its charts with --charts DIR."
    FAILING = "answers with an error of its own", "Try again later."
    UNTRUSTED = "has a certificate that is not trusted", "Name its authority in SSL_CERT_FILE."
    REFUSED = (
        "wants a login, or refuses yours",
        "Log in with `helm repo add`, `helm registry login` or a credential helper of Git.",
    )
    LACKS_IT = "does not have what was asked for", "Correct the address, the name or the version."
    OTHER = "did not deliver", "Check its address, or supply its charts with --charts DIR."


_SIGNS = {
    Trouble.UNTRUSTED: r"x509:|certificate (problem|verif)",
    Trouble.REFUSED: rf"{_STATUS}40[13]\b|unauthorized|denied|credential not found"
    r"|authentication failed|could not read (username|password)|host key verification",
    Trouble.FAILING: rf"{_STATUS}(5\d\d|429)\b",
    Trouble.SLOW: r"timeout|timed out|deadline exceeded",
    Trouble.DOWN: r"dial tcp|connection (refused|reset)|\bEOF\b|empty reply|could not resolve"
    r"|(failed|unable) to (connect|look up)|hung up",
    Trouble.LACKS_IT: rf"{_STATUS}404\b|not found|not our ref|no chart"
    r"|(could not|unable to) locate",
}
_MAY_PASS = (Trouble.DOWN, Trouble.FAILING)
_REACH = {
    Trouble.SLOW: 0,
    Trouble.DOWN: 0,
    Trouble.UNTRUSTED: 0,
    Trouble.FAILING: 1,
    Trouble.REFUSED: 2,
}
"""A trouble holds for the whole host (0), for one repository (1), or for one chart (2)."""


@dataclass
class _Host:
    lock: threading.Lock = field(default_factory=threading.Lock)
    troubles: dict[tuple[str, ...], Trouble] = field(default_factory=dict)


def downloads() -> Path:
    """Return the folder that holds all that has been fetched."""
    return cache_folder() / "remote"


def without_login(words: str) -> str:
    """Take the user, the password and the query out of each address in a text."""
    return _QUERY.sub("", _LOGIN.sub("", words))


def folder_for(kind: str, url: str) -> Path:
    """Return the folder for what is fetched from one repository."""
    plain = _LOGIN.sub("", url).rstrip("/")
    digest = hashlib.sha256(plain.encode(errors="replace")).hexdigest()[:16]
    return downloads() / kind / f"{re.sub(r'[^A-Za-z0-9.]', '-', _host_of(url))[:60]}-{digest}"


def failure(url: str, trouble: Trouble, what: str, detail: str = "") -> FetchError:
    problem, remedy = trouble.value
    said = f" ({detail})" if detail else ""
    return FetchError(what, f"the repository {without_login(url)} {problem}{said}", remedy)


def contact(url: str, what: str, options: Options, attempt: Callable[[], T], chart: str = "") -> T:
    """Run a tool against a repository, unless that has already failed in this run.

    A repository may refuse one `chart` and serve the next.
    """
    host = options.memo.once((_Host, _host_of(url)), _Host)
    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception(lambda error: _trouble_of(error) in _MAY_PASS),
        stop=tenacity.stop_after_attempt(_ATTEMPTS)
        | tenacity.stop_after_delay(options.settings.timeout),
        wait=tenacity.wait_exponential(_FIRST_PAUSE_SECONDS),
        reraise=True,
    )
    with host.lock:
        for known in filter(None, map(host.troubles.get, ((), (url,), (url, chart)))):
            raise failure(url, known, what)
        try:
            return retrying(attempt)
        except CommandError as error:
            trouble = _trouble_of(error)
            if trouble in _REACH:
                host.troubles[(url, chart)[: _REACH[trouble]]] = trouble
            last_line = without_login(error.output or error.problem).splitlines()[-1][-200:]
            raise failure(url, trouble, what, last_line * (trouble is Trouble.OTHER)) from None


def _host_of(url: str) -> str:
    found = re.match(r"(?:[^/]*://)?(?:[^/]*@)?([^/:?]*(:\d+)?)", url)
    return found[1] if found else ""


def _trouble_of(error: BaseException) -> Trouble:
    if not isinstance(error, CommandError):
        return Trouble.OTHER
    if error.problem.startswith("did not finish"):
        return Trouble.SLOW
    said = re.sub(r"\w+://[^\s\"']*[^\s\"':]|\"[^\"\s]*\"", "", error.output)  # names mislead
    return next((t for t, sign in _SIGNS.items() if re.search(sign, said, re.I)), Trouble.OTHER)
