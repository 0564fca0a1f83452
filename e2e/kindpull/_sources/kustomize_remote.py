"""Supplies what a kustomization names by address, so that kustomize never fetches anything."""

import hashlib
import http.client
import re
import time
import urllib.error
import urllib.parse
import urllib.request
from pathlib import Path

from kindpull._charts import remote
from kindpull._config.options import Options
from kindpull._host.errors import FetchError, NotHere, UsageError
from kindpull._host.fence import Fence
from kindpull._host.folders import write_atomically
from kindpull._objects.files import MANIFEST_SUFFIXES

_ADDRESS = re.compile(r"git::|[a-z][a-z0-9+.-]*://|[a-z][a-z0-9-]*@[^/]+[:/]|github\.com[:/]", re.I)
_IN_GIT = re.compile(r"[^:]//|\.git(/|\?|$)|/_git/|[?&](ref|version)=|://github\.com/")
_REPOSITORY_AND_FOLDER = (
    r"(.*/_git/[^/]+)(.*)",
    r"(.*?[^:/])//(.*)",
    r"(.*?\.git)(/.*|)",
    r"((?:\w+://)?[^/]+?(?::\d+)?[:/][^/]+/[^/]+)(.*)",
)
_SILENCE_SECONDS = 20
_LONGEST_SECONDS = 120
_MOST_BYTES = 64 * 2**20


def is_an_address(reference: str) -> bool:
    return bool(_ADDRESS.match(reference))


def fetched(address: str, options: Options) -> Path:
    """Return the file or folder at an address, or raise NotHere or FetchError."""
    if re.match(r"(git::)?file:", address, re.I):
        raise UsageError(f"{address} is a repository of this machine.", "Name it by its path.")
    is_a_file = address.partition("?")[0].endswith(MANIFEST_SUFFIXES) and ".git/" not in address
    if re.match("https?://", address, re.I) and (is_a_file or not _IN_GIT.search(address)):
        return _download(address, options)
    url, folder, revision = _in_git(address)
    root = remote.checkout(url, revision, options)
    return Fence.around([root]).require(root / folder.strip("/"))


def _in_git(address: str) -> tuple[str, str, str]:
    """Return the repository, the folder within it and the revision."""
    place, _, query = address.removeprefix("git::").partition("?")
    place = re.sub(r"^github\.com[:/]", "https://github.com/", place, flags=re.I)
    asked = dict(urllib.parse.parse_qsl(query))
    found = next(filter(None, (re.fullmatch(each, place) for each in _REPOSITORY_AND_FOLDER)), None)
    url, folder = found.groups() if found else (place, "")
    return url, folder, asked.get("ref") or asked.get("version", "")


def _download(url: str, options: Options) -> Path:
    file = remote.downloads() / "files" / hashlib.sha256(url.encode(errors="replace")).hexdigest()
    what = "the file " + re.sub(r"(?<=://)[^/]*@|\?.*", "", url)
    if options.online:
        try:
            write_atomically(file, _content(url, what))
        except urllib.error.HTTPError as error:
            raise FetchError(what, f"its server answered {error.code}") from None
        except (OSError, ValueError, http.client.HTTPException):
            raise FetchError(what, "its server did not answer") from None
    if not file.exists():
        raise NotHere(what)
    return file


def _content(url: str, what: str) -> bytes:
    content, deadline = bytearray(), time.monotonic() + _LONGEST_SECONDS
    with urllib.request.urlopen(url, timeout=_SILENCE_SECONDS) as response:
        while chunk := response.read1(2**20):
            content += chunk
            if len(content) > _MOST_BYTES or time.monotonic() > deadline:
                raise FetchError(what, "it is too large, or comes too slowly")
        if response.length:
            raise FetchError(what, "its server sent only a part")
    return bytes(content)
