"""What a chart is told of a cluster when there is none to ask."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from kindpull._objects.trees import Tree


@dataclass(frozen=True)
class OfflineCluster:
    """Its functions are called at the moment of rendering."""

    version: str | None = None
    api_versions: Callable[[], frozenset[str]] = frozenset
    """As in `.Capabilities.APIVersions`. With none, Helm's own list stands."""
    objects: Callable[[], Iterable[Tree]] = tuple
    """What `lookup` finds."""


def as_capabilities(kinds: Iterable[tuple[str, str]]) -> frozenset[str]:
    """From apiVersions and kinds. Helm lists each version, and each kind under its version."""
    return frozenset(each for version, kind in kinds for each in (version, f"{version}/{kind}"))
