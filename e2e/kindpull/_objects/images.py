"""Image names, read as the container runtime reads them."""

import fnmatch
import functools
import re
from dataclasses import dataclass

from kindpull._host.errors import UsageError

DOCKER_HUB = "docker.io"

_WORD = r"[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*"
_LABEL = r"[A-Za-z0-9]+(?:-+[A-Za-z0-9]+)*"
_HOST = re.compile(rf"(?:{_LABEL}(?:\.{_LABEL})*|\[[0-9A-Fa-f:]+\])(?::[0-9]+)?")
_LONGEST_NAME = 255
_REST = re.compile(
    rf"(?P<path>{_WORD}(?:/{_WORD})*)(?::(?P<tag>\w[\w.-]{{0,127}}))?"
    r"(?:@(?P<digest>sha256:[0-9a-f]{64}|sha384:[0-9a-f]{96}|sha512:[0-9a-f]{128}))?",
    re.ASCII,
)


@dataclass(frozen=True)
class Reference:
    host: str
    path: str
    tag: str
    digest: str = ""

    @classmethod
    @functools.lru_cache(maxsize=2**14)
    def parse(cls, text: str) -> "Reference":
        host, _, rest = text.partition("/")
        if not rest or not (host == "localhost" or host != host.lower() or {".", ":"} & set(host)):
            host, rest = DOCKER_HUB, text
        found = _REST.fullmatch(rest)
        if not found or not _HOST.fullmatch(host) or len(found["path"]) > _LONGEST_NAME:
            raise UsageError(
                f"{text!r} is not a valid image name.",
                "A name is [HOST/]PATH[:TAG][@DIGEST], with a lower-case path.",
            )
        path, digest = found["path"], found["digest"] or ""
        if host == "index.docker.io":
            host = DOCKER_HUB
        if host == DOCKER_HUB and "/" not in path:
            path = f"library/{path}"
        return cls(host, path, found["tag"] or ("" if digest else "latest"), digest)

    @property
    def repository(self) -> str:
        return f"{self.host}/{self.path}"

    @property
    def owner(self) -> str:
        """The host and the first part of the path, such as `ghcr.io/acme`."""
        return f"{self.host}/{self.path.partition('/')[0]}"

    def __str__(self) -> str:
        """The full name, under which containerd stores the image."""
        return (
            f"{self.repository}@{self.digest}" if self.digest else f"{self.repository}:{self.tag}"
        )


def parsed(image: str) -> Reference | None:
    """None for a name that is not valid."""
    try:
        return Reference.parse(image)
    except UsageError:
        return None


def has_tag(image: str) -> bool:
    """Or a digest."""
    return ":" in image.rpartition("/")[2]


def is_within(image: str, glob: str) -> bool:
    """The glob matches its repository, or the registry or folder that holds that.

    A login opens a whole repository, so neither the image's spelling nor the glob's tag counts.
    """
    glob = glob.lower()
    patterns = (glob, _untagged(glob), f"{glob.rstrip('/')}/*")
    names = _spellings(Reference.parse(image))
    return any(fnmatch.fnmatchcase(name, each) for each in patterns for name in names)


def _untagged(image: str) -> str:
    return re.sub(r"(:[^/@]*)?(@.*)?$", "", image)


def _spellings(reference: Reference) -> set[str]:
    """In lower case. A host's name stands for all of its ports."""
    host, paths = reference.host.lower(), {reference.path}
    prefixes = {f"{host}/", re.sub(r"(:\d+)?$", "/", host, count=1)}
    if host == DOCKER_HUB:
        prefixes |= {"", f"index.{host}/"}
        paths.add(reference.path.removeprefix("library/"))
    return {str(reference).lower(), *(prefix + path for prefix in prefixes for path in paths)}
