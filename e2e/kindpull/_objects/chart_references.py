"""Objects that stand for a chart or a folder, such as a HelmRelease or an Application."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from kindpull._objects.known_kinds import first_text, known_kind, select
from kindpull._objects.resources import Resource


@dataclass(frozen=True)
class ChartReference:
    holder: Resource
    chart: str = ""
    """The chart's name."""
    path: str = ""
    """A folder of its repository, if it names no chart."""


def chart_references(holder: Resource) -> Iterator[ChartReference]:
    known = known_kind(holder.body)
    if (rule := known.release) is None:
        return
    found = []
    for root in select(known.root, ((), holder.body)):
        for source in (each for at in rule.at for each in select(at, root)):
            chart, path = (first_text(each, source) for each in (rule.chart, rule.path))
            if chart or path:
                # Flux gives a chart of a Git repository by its folder, and k3s may give a URL.
                found.append(ChartReference(holder, PurePosixPath(chart).name, path))
    yield from found or [ChartReference(holder)]
