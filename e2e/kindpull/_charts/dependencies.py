"""Finds the charts that a chart lists as dependencies and does not hold."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from kindpull._charts import semver
from kindpull._charts.chart import Chart, read_chart
from kindpull._charts.remote import RemoteChart, supply
from kindpull._config.options import Options
from kindpull._host.documents import parse
from kindpull._host.errors import FetchError, NotHere, UsageError
from kindpull._host.text import read_text
from kindpull._objects.files import chart_at
from kindpull._objects.trees import Tree, mappings, text

_DEEPEST = 10


@dataclass(frozen=True)
class Need:
    """One entry of a list of dependencies, and what stands for it."""

    folder: str
    """Where the chart that lists it lies within the top one: nothing, or such as `charts/db/`."""
    position: int
    name: str
    source: "Whole | UsageError"
    """The error says why it is not to be had, which matters only if it is switched on."""


@dataclass(frozen=True)
class Whole:
    """A chart, and all that must be added to it."""

    path: Path
    needs: tuple[Need, ...]


def as_it_stands(path: Path, options: Options) -> Chart:
    """Read a chart once for all releases, if none of its links leaves the fence."""

    def read() -> Chart:
        return read_chart(options.fence.require_beneath(path), options.fence)

    return options.memo.once((as_it_stands, path, options.fence), read)


def resolve(path: Path, options: Options, above: tuple[Path, ...] = ()) -> Whole:
    """Raise NotHere or FetchError for a dependency that is missing and cannot be switched off."""
    if path.resolve() in above or len(above) > _DEEPEST:
        raise UsageError(f"The dependencies of the chart {path} lead in a circle.")
    chart, above = as_it_stands(path, options), (*above, path.resolve())
    needs = list(_needs(chart, 0, options, above))
    for number, part in enumerate(chart.parts):
        # Helm installs a subchart's folder as it is, whatever that lacks.
        if number and part.folder:
            with contextlib.suppress(NotHere, FetchError):
                needs += list(_needs(chart, number, options, (*above, part.folder.resolve())))
    return Whole(path, tuple(dict.fromkeys(needs)))


def _needs(chart: Chart, number: int, options: Options, above: tuple[Path, ...]) -> Iterator[Need]:
    part = chart.parts[number]
    within = part.folder.relative_to(chart.path.absolute()).parts if part.folder else ()
    folder = chart.path.joinpath(*within) if part.folder else None
    held = {each.name for each in chart.parts if each.scope and each.scope[:-1] == part.scope}
    for position, entry in enumerate(part.dependencies):
        if (name := text(entry, "name")) and name not in held:
            source: Whole | UsageError
            try:
                source = resolve(_located(entry, folder, options, above), options, above)
            except (NotHere, FetchError) as error:
                if not (entry.get("condition") or entry.get("tags")):
                    raise
                source = error
            yield Need("".join(f"{each}/" for each in within), position, name, source)


def _located(entry: Tree, folder: Path | None, options: Options, above: tuple[Path, ...]) -> Path:
    name, repository = text(entry, "name"), text(entry, "repository")
    version = str(entry.get("version") or "")
    if repository.startswith("file://"):
        beside = folder and folder / repository.removeprefix("file://")
        if beside and repository.isprintable() and chart_at(options.fence.require(beside)):
            return beside.resolve()
        repository = ""
    locked = [
        str(each.get("version"))
        for each in (_locked(folder) if folder else ())
        if (text(each, "name"), text(each, "repository")) == (name, repository)
        or (text(each, "name") == name and repository.startswith(("@", "alias:")))
    ]
    wanted = RemoteChart(name, semver.highest(version, locked) or version, repository)
    return supply(wanted, options, above)


def _locked(folder: Path) -> Iterator[Tree]:
    for file in filter(Path.is_file, (folder / "Chart.lock", folder / "requirements.lock")):
        for document in parse(read_text(file), str(file)):
            yield from mappings(document.data, "dependencies")
