"""The charts beneath the folders of `--charts`, which stand for remote charts of the same name."""

import contextlib
import functools
import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from kindpull._charts import semver
from kindpull._charts.chart import read_metadata
from kindpull._config.options import Options
from kindpull._host.errors import UsageError
from kindpull._host.fence import Fence
from kindpull._objects.files import chart_at
from kindpull._objects.trees import mappings, text

_OF_TESTS = frozenset(("test", "tests", "testdata", "fixtures", "unittests", "e2e"))


@dataclass(frozen=True)
class OnDisk:
    path: Path
    version: str
    is_incidental: bool
    """It lies within another chart, or among tests."""
    is_a_wrapper: bool
    """It depends on a chart of its own name."""


def stand_in(
    name: str, version: str, options: Options, needed_by: Collection[Path] = ()
) -> OnDisk | None:
    """Return the best chart of a name. `needed_by` are the charts whose dependency it is.

    A chart of its own beats a subchart or a fixture. Then the highest matching version wins.
    """

    def merit(each: OnDisk) -> tuple[object, ...]:
        fits = semver.matches(version, each.version)
        is_another_chart = each.is_a_wrapper and not (fits and version)
        order = semver.order_of(each.version)
        return not is_another_chart, not each.is_incidental, fits, order, -len(each.path.parts)

    beneath = (each for top in options.charts for each in _index_of(top, options).get(name, ()))
    given = (
        each
        for top in charts_given(options)
        for each in _index_of(top, options).get(name, ())
        if each.path == top
    )
    found = [
        each
        for each in (*beneath, *given)
        if not (needed_by and (each.is_a_wrapper or each.path.resolve() in needed_by))
    ]
    return max(found, key=merit, default=None)


def charts_given(options: Options) -> tuple[Path, ...]:
    """Return the charts among the paths. They stand for remote charts too."""
    return tuple(filter(None, map(chart_at, options.paths)))


def _index_of(top: Path, options: Options) -> dict[str, list[OnDisk]]:
    index = functools.partial(_index, top, options.fence)
    return options.memo.once((_index, top, options.fence), index)


def _index(top: Path, fence: Fence) -> dict[str, list[OnDisk]]:
    index: dict[str, list[OnDisk]] = {}
    charts = list(_charts_beneath(chart_at(top) or top))
    folders = set(charts)
    for path in filter(fence.holds, charts):
        with contextlib.suppress(UsageError):  # as a template of a chart, or another archive
            metadata = read_metadata(path, fence)
            name, version = text(metadata, "name"), str(metadata.get("version") or "")
            is_a_test = not _OF_TESTS.isdisjoint(path.parent.parts[len(top.parts) :])
            is_incidental = is_a_test or not folders.isdisjoint(path.parents)
            wraps = any(text(each, "name") == name for each in mappings(metadata, "dependencies"))
            index.setdefault(name, []).append(OnDisk(path, version, is_incidental, wraps))
    return index


def _charts_beneath(top: Path) -> Iterator[Path]:
    if chart_at(top):
        yield top
    for parent, folders, files in os.walk(top):
        folders[:] = sorted(each for each in folders if each != ".git")
        archives = sorted(each for each in files if each != "Chart.yaml")
        yield from filter(chart_at, (Path(parent, each) for each in (*folders, *archives)))
