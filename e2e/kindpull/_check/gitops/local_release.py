"""What such an object deploys."""

from collections.abc import Hashable
from dataclasses import dataclass
from pathlib import Path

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

    @property
    def essence(self) -> Hashable:
        return self.name, self.namespace, self.paths, self.values, repr(self.assignments)


class NotFollowed(Exception):
    """It lies in the repository, and would not be rendered as its controller renders it."""


def refuse_fields(spec: dict[str, object], *names: str) -> None:
    for name in (each for each in names if spec.get(each)):
        raise NotFollowed(f"kindpull does not apply its {name}")
