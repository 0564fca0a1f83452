"""A kubelet's credential provider as data: which images it answers for, and for whom."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from ipaddress import IPv6Address

from kindpull._host.errors import UsageError
from kindpull._objects.credentials import Credentials
from kindpull._objects.images import Reference
from kindpull._objects.pull_secrets import host_matches

_PATTERN = re.compile(
    r"(?:[A-Za-z0-9*-]+(?:\.[A-Za-z0-9*-]+)*|\[[0-9A-Fa-f:]+\])(?::[0-9]+)?(?:/[a-z0-9._/-]*)?"
)
_CLOUDS = {
    "EKS": re.compile(r"\d+\.dkr[.-]ecr(-fips)?\.[a-z0-9-]+\.(amazonaws\.com(\.cn)?|on\.aws)(?=/)"),
    "GKE": re.compile(r"(([a-z]+\.)?gcr\.io|[a-z0-9-]+-docker\.pkg\.dev)/[^/]+/"),
    "AKS": re.compile(r"[a-z0-9-]+\.azurecr\.(io|cn|us)(?=/)"),
}
"""Each matches as much of a name as belongs to one account."""


@dataclass(frozen=True)
class NodeCredentials:
    match_images: tuple[str, ...]
    credentials: Credentials
    accounts: tuple[str, ...] | None = None
    """NAMESPACE/NAME of those whose token it exchanges. With None it is the node's own login."""
    failing: bool = False


def parse_match_image(pattern: str) -> str:
    """The kubelet would take some of what this refuses, and then match nothing with it."""
    if not (_PATTERN.fullmatch(pattern) and _has_a_valid_address(pattern)):
        raise UsageError(
            f"{re.sub('(?s).*@', '...@', pattern)!r} is no pattern for matchImages.",
            "Give HOST[:PORT][/PREFIX], such as *.dkr.ecr.*.amazonaws.com or gcr.io/project/. "
            "A * stands within one label of the host. There is no scheme, login, tag or digest.",
        )
    return pattern


def _has_a_valid_address(pattern: str) -> bool:
    """The kubelet will not start with brackets around anything but an IPv6 address."""
    try:
        return not pattern.startswith("[") or bool(IPv6Address(pattern[1:].partition("]")[0]))
    except ValueError:
        return False


def matches_images(patterns: Sequence[str], image: str) -> bool:
    """As credentialprovider.URLsMatch does, which is given the full name without its tag."""
    reference = Reference.parse(image)
    return any(
        host_matches(host, reference.host) and reference.path.startswith(prefix)
        for host, _, prefix in (pattern.partition("/") for pattern in patterns)
    )


def cloud_of(image: str) -> tuple[str, str] | None:
    """The service whose nodes usually have a login for this image, and a pattern that covers it."""
    repository = Reference.parse(image).repository
    found = ((cloud, names.match(repository)) for cloud, names in _CLOUDS.items())
    return next(((cloud, match[0]) for cloud, match in found if match), None)
