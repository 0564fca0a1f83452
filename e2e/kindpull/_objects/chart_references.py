"""Objects that stand for a chart or a folder, such as a HelmRelease or an Application."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from kindpull._objects.files import kustomization_at
from kindpull._objects.known_kinds import Found, first_text, known_kind, select
from kindpull._objects.resources import Resource, is_built_in
from kindpull._objects.trees import walk
from kindpull._objects.unfolding import unfolded


@dataclass(frozen=True)
class ChartReference:
    holder: Resource
    chart: str = ""
    """The chart's name."""
    path: str = ""
    """A folder of its repository, if it names no chart."""


def chart_references(holder: Resource) -> Iterator[ChartReference]:
    """Its own, and those of the objects within it."""
    if holder.is_a("ConfigMap") or not is_built_in(holder.group):
        for each in walk(unfolded(holder)):
            if isinstance(each[1], dict) and "kind" in each[1]:
                yield from _of_one_object(holder, each)


def _of_one_object(holder: Resource, whole: Found) -> Iterator[ChartReference]:
    known = known_kind(whole[1])
    if (rule := known.release) is None or (whole[0] and "spec" not in whole[1]):
        return
    found = []
    for root in select(known.root, whole):
        for source in (each for at in rule.at for each in select(at, root)):
            chart, path = (first_text(each, source) for each in (rule.chart, rule.path))
            if chart or path:
                # Flux gives a chart of a Git repository by its folder, and k3s may give a URL.
                found.append(ChartReference(holder, PurePosixPath(chart).name, path))
    yield from found or [ChartReference(holder)]


def is_a_given_folder(
    reference: ChartReference, paths: Sequence[Path], resources: Iterable[Resource]
) -> bool:
    """Tell whether a path ends as its folder does, holds objects, and does not hold the holder."""
    own = reference.holder.origin.entry.file
    steps = tuple(step for step in reference.path.split("/") if step not in ("", "."))
    absolute = ((p.parent if kustomization_at(p) == p else p).absolute() for p in paths)
    named = [each for each in absolute if steps and each.parts[-len(steps) :] == steps]
    others = {each for each in named if not (own and own.is_relative_to(each))}
    files = filter(None, (each.origin.entry.file for each in resources if others))
    return any(others.intersection(file.parents) for file in files)
