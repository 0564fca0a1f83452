"""What such an object deploys."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath

from kindpull._charts.assignments import Assignment
from kindpull._charts.values import InlineValues
from kindpull._objects.resources import Ref, Resource


@dataclass(frozen=True, eq=False)
class LocalRelease:
    holder: Resource
    name: str
    namespace: str
    paths: tuple[Path, ...]
    values: tuple[Path | InlineValues, ...] = ()
    assignments: tuple[Assignment, ...] = ()
    value_holders: tuple[Resource, ...] = ()
    depends_on: tuple[Ref, ...] = ()
    cluster: str = ""
    """Empty for the one that holds the object."""

    def name_among(self, others: Sequence["LocalRelease"]) -> str:
        """Namesakes are told apart by their folders, or else by their namespaces."""
        own = self.holder
        namesakes = [each for each in others if each.holder.name == own.name]
        if len({each.folder for each in namesakes}) > 1:
            return f"{own.name}@{self.folder}"
        has_several = len({each.holder.namespace for each in namesakes}) > 1
        return f"{own.name}@{own.namespace}" if has_several else own.name

    def dependencies_among(self, others: Sequence["LocalRelease"]) -> Iterator["LocalRelease"]:
        """Of several by one name, as in a folder for each cluster, the nearest."""
        for ref in self.depends_on:
            named = [r for r in others if (r.holder.ref, r.cluster) == (ref, self.cluster)]
            yield from sorted(named, key=self._folders_shared_with, reverse=True)[:1]

    def _folders_shared_with(self, other: "LocalRelease") -> int:
        return len({self.folder, *self.folder.parents} & {other.folder, *other.folder.parents})

    @property
    def folder(self) -> PurePath:
        return PurePath(self.holder.origin.label).parent

    @property
    def essence(self) -> Hashable:
        place = self.cluster, self.namespace, self.name
        return place, self.paths, self.values, repr(self.assignments)


class NotFollowed(Exception):
    """It lies in the repository, and would not be rendered as its controller renders it."""


def refuse_fields(spec: dict[str, object], *names: str) -> None:
    for name in (each for each in names if spec.get(each)):
        raise NotFollowed(f"kindpull does not apply its {name}")
