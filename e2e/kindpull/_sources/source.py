"""The interface of a source of releases. `reading.SOURCES` lists them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from kindpull._config.options import Options
from kindpull._objects.resources import Ref, Resource
from kindpull._sources.release import Contents, Release


class Surroundings(Protocol):
    """What a source may ask about the place where a deploying object lies."""

    @property
    def project(self) -> Path:
        """The project's folder."""

    def named(self, kind: str, name: str) -> Sequence[Resource]:
        """Return such objects of the cluster, in any namespace. The holder's neighbours lead."""

    def of_kind(self, kind: str) -> Sequence[Resource]:
        """Return such objects of the cluster, whatever their names."""


Follow = Callable[[Release, Resource, Surroundings], Release]
"""Given a new release and its holder, this fills in the paths, values, namespace and deployer."""


@dataclass(frozen=True)
class Source:
    """A tool that turns paths into objects, or objects into more releases, or both.

    A tool whose releases are not Kubernetes objects reads each as an object of a kind of its own,
    and then follows that kind.
    """

    finds: Callable[[Path], Path | None] = lambda _: None
    """Returns the file or folder to read, if the path is one of this tool's."""
    reads: Callable[[Path, Options], Contents] = lambda *_: Contents()
    follows: Mapping[tuple[str, str], Follow] = field(default_factory=dict)
    """The groups and kinds of the objects that deploy a release."""
    depends_on: Callable[[Resource], Sequence[Ref]] = lambda _: ()
    """Returns the other deploying objects that one of those waits for."""


class NotFollowed(Exception):
    """A release lies in the repository, and kindpull cannot render it as its controller does."""
